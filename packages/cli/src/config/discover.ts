/** Finds the files that configure a directory, from the farthest to the nearest. */
import { existsSync, readdirSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, isAbsolute, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { ConfigError, Env } from "./document.js"
import { unreadable } from "./text.js"

export interface Source {
  readonly file: string
  /** Set for a Markdown agent. */
  readonly agent?: string
}

const homeOf = (env: Env): string => env.HOME || env.USERPROFILE || homedir()

export const expandHome = (path: string, env: Env): string => path.replace(/^(~|\$HOME)(?=\/|$)/, () => homeOf(env))

/** keelson's own folder, then OpenCode's. */
export const userFolders = (env: Env): ReadonlyArray<string> => {
  const base =
    env.XDG_CONFIG_HOME && isAbsolute(env.XDG_CONFIG_HOME) ? env.XDG_CONFIG_HOME : join(homeOf(env), ".config")
  return [join(base, "keelson"), join(base, "opencode")]
}

/** From the repository's root down to the directory. Outside a repository a parent may be anyone's, so none is read. */
export const projectFolders = (directory: string): ReadonlyArray<string> => {
  const folders: Array<string> = []
  for (let folder = resolve(directory); folder !== folders[0]; folder = dirname(folder)) {
    folders.unshift(folder)
    if (existsSync(join(folder, ".git"))) return folders
  }
  return [resolve(directory)]
}

/** The files of the first stem that has any. */
const configFiles = (stems: ReadonlyArray<string>): ReadonlyArray<Source> =>
  stems
    .map((stem) => [`${stem}.json`, `${stem}.jsonc`].filter((file) => existsSync(file)))
    .find((files) => files.length > 0)
    ?.map((file) => ({ file })) ?? []

/** Editors and archivers leave hidden files such as `.#review.md` and `._review.md`. */
const isAgentFile = (name: string): boolean => /\.md$/i.test(name) && !/(^|\/)\./.test(name)

const agentFiles = (folder: string): Effect.Effect<ReadonlyArray<Source>, ConfigError> =>
  Effect.try({
    try: () =>
      (existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [])
        .map((name) => name.replaceAll("\\", "/"))
        .filter(isAgentFile)
        .toSorted()
        .map((name) => ({ file: join(folder, name), agent: name.slice(0, -".md".length) })),
    catch: (error) => unreadable(folder, error),
  })

/** `stems` are alternatives, the preferred first. Agents come from every folder, the preferred last. */
const sourcesOf = (stems: ReadonlyArray<string>, folders: ReadonlyArray<string>) =>
  Effect.forEach(
    folders.flatMap((folder) => [join(folder, "agent"), join(folder, "agents")]),
    agentFiles,
  ).pipe(Effect.map((agents) => [...configFiles(stems), ...agents.flat()]))

export const discover = Effect.fnUntraced(function* (directory: string, env: Env) {
  const user = userFolders(env)
  const sources = yield* sourcesOf(
    user.flatMap((folder) => [join(folder, "keelson"), join(folder, "opencode")]),
    user.toReversed(),
  )
  for (const folder of projectFolders(directory)) {
    const within = (...names: ReadonlyArray<string>) => names.map((name) => join(folder, name))
    const stems = within("keelson", ".keelson/keelson", "opencode", ".opencode/opencode")
    sources.push(...(yield* sourcesOf(stems, within(".opencode", ".keelson"))))
  }
  return sources
})
