/** The environment that tools run in: the host's, without its secrets. */
import type { Env } from "../config/document.js"
import { isDistinctive, isGuardedVariable } from "../config/secrets.js"

/** No shell works without these, even if a weak key happens to be part of one. */
const essential = new Set(["PATH", "HOME"])

export const toolEnv = (env: Env, secrets: ReadonlyArray<string>): Record<string, string> => {
  const holdsSecret = (value: string) =>
    secrets.some((secret) => (isDistinctive(secret) ? value.includes(secret) : value.trim() === secret))
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || isGuardedVariable(name) || (holdsSecret(value) && !essential.has(name))
        ? []
        : [[name, value]],
    ),
  )
}
