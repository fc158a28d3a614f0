/** Fills in `{env:NAME}` and `{file:path}`. What is filled in never reaches beyond the value that it stands in. */
import { dirname, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { expandHome } from "./discover.js"
import { type ConfigError, type Document, type Env, fieldError, type FieldPath } from "./document.js"
import { readText } from "./text.js"

/** The capture makes `split` keep each reference, at the odd indexes. A path may itself hold variables. */
const reference = /(\{env:[^{}]+\}|\{file:(?:\{env:[^{}]+\}|[^{}])+\})/

export const fillVariables = (text: string, env: Env): string =>
  text.replace(/\{env:([^{}]+)\}/g, (_, name: string) =>
    Object.hasOwn(env, name.trim()) ? (env[name.trim()] ?? "") : "",
  )

/** Strings and comments are matched only so that the references inside them are passed over. */
const bare = new RegExp(String.raw`"(?:[^"\\\n]|\\.)*"|//.*|/\*[^]*?\*/|${reference.source}`, "g")

/** A variable outside quotes is read as JSON if it is JSON, and else as text. An empty one leaves its field unset. */
export const fillBare = (text: string, env: Env): string =>
  text.replace(bare, (match, found: string | undefined) => {
    if (found === undefined || found.includes("\n")) return match
    const parsed = Result.try((): unknown => JSON.parse(fillVariables(found, env).trim() || "null"))
    return JSON.stringify(Result.getOrElse(parsed, () => found))
  })

/** Makes the text parse with its references left in it. */
export const quoteBare = (text: string): string =>
  text.replace(bare, (match, found: string | undefined) =>
    found === undefined || found.includes("\n") ? match : JSON.stringify(found),
  )

export const referencesIn = (text: string): ReadonlyArray<string> =>
  text.split(reference).filter((_, index) => index % 2 === 1)

/** The path that a `{file:…}` names. */
export const fileOf = (written: string, folder: string, env: Env): string =>
  resolve(folder, expandHome(fillVariables(written.slice("{file:".length, -1).trim(), env), env))

const numberGroups = new Set(["limits", "limit", "cost"])
const numberFields = new Set(["timeout", "chunkTimeout", "steps", "temperature", "top_p", "attempts", "patience"])
const textGroups = new Set(["headers", "environment"])

const holdsNumber = (path: FieldPath): boolean => {
  const [group = "", field = ""] = path.slice(-2).map(String)
  return (
    (numberGroups.has(group) && path[0] !== "agent" && path[0] !== "mcp") ||
    (numberFields.has(field) && !textGroups.has(group))
  )
}

/** A reference gives text, which is a number where the field takes one. */
const typed = (written: string, filled: string, path: FieldPath): string | number =>
  filled !== written && holdsNumber(path) && /^\s*-?\d+(\.\d+)?\s*$/.test(filled) ? Number(filled) : filled

const fillString = (document: Document, env: Env, text: string, path: FieldPath) =>
  Effect.forEach(text.split(reference), (piece, index) => {
    if (index % 2 === 0) return Effect.succeed(piece)
    if (piece.startsWith("{env:")) return Effect.succeed(fillVariables(piece, env))
    return readText(fileOf(piece, dirname(document.file), env)).pipe(
      Effect.map((content) => content.trim()),
      Effect.mapError((error) => fieldError([document], path, `cannot read ${piece}: ${error.reason}`)),
    )
  }).pipe(Effect.map((pieces) => typed(text, pieces.join(""), path)))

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
