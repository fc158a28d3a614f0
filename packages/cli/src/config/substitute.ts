/** Fills in `{env:NAME}` and `{file:path}`. It works on parsed strings, so a value can never change a file's structure. */
import { dirname, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { expandHome } from "./discover.js"
import { type ConfigError, type Document, type Env, fieldError, type FieldPath } from "./document.js"
import { readText } from "./text.js"

/** The capture makes `split` keep each reference, at the odd indexes. A path may itself hold variables. */
const reference = /(\{env:[^{}]+\}|\{file:(?:\{env:[^{}]+\}|[^{}])+\})/

const fillVariables = (text: string, env: Env): string =>
  text.replace(/\{env:([^{}]+)\}/g, (_, name: string) =>
    Object.hasOwn(env, name.trim()) ? (env[name.trim()] ?? "") : "",
  )

const fillString = (document: Document, env: Env, text: string, path: FieldPath) =>
  Effect.forEach(text.split(reference), (piece, index) => {
    if (index % 2 === 0) return Effect.succeed(piece)
    if (piece.startsWith("{env:")) return Effect.succeed(fillVariables(piece, env))
    const name = expandHome(fillVariables(piece.slice("{file:".length, -1).trim(), env), env)
    return readText(resolve(dirname(document.file), name)).pipe(
      Effect.map((content) => content.trim()),
      Effect.mapError((error) => fieldError([document], path, `cannot read ${piece}: ${error.reason}`)),
    )
  }).pipe(Effect.map((pieces) => pieces.join("")))

/** The value at `path` with its references filled in. Files are found from the document's own folder. */
export const substitute = (
  document: Document,
  env: Env,
  value: unknown,
  path: FieldPath = [],
): Effect.Effect<unknown, ConfigError> => {
  const descend = (child: unknown, step: string | number) => substitute(document, env, child, [...path, step])
  if (typeof value === "string") return fillString(document, env, value, path)
  if (Array.isArray(value)) return Effect.forEach(value, descend)
  if (!Predicate.isObject(value)) return Effect.succeed(value)
  return Effect.forEach(Object.entries(value), ([key, child]) =>
    Effect.map(descend(child, key), (filled) => [key, filled] as const),
  ).pipe(Effect.map(Object.fromEntries))
}
