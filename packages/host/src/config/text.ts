/** Reads a text file, or says why it cannot be read. */
import { isUtf8 } from "node:buffer"
import { readFileSync, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { ConfigError, positionAt } from "./document.js"

const maxBytes = 4 * 1024 * 1024

const systemReasons: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EACCES: "permission to read it is denied",
  ELOOP: "its symbolic links form a loop",
}

export const unreadable = (file: string, error: unknown): ConfigError => {
  const code = Predicate.hasProperty(error, "code") ? String(error.code) : "unknown error"
  return new ConfigError({ file, reason: systemReasons[code] ?? `it cannot be read (${code})` })
}

/** Windows PowerShell writes UTF-16, and says so with a byte order mark. */
export const decodeText = (bytes: Buffer<ArrayBuffer>): Effect.Effect<string> =>
  Effect.sync(() => new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes))

/** Where the decoded text stops being text, or -1. */
export const firstFault = (bytes: Uint8Array, text: string): number => text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/)

/** Text copied from a web page has no-break spaces, which look like spaces and match none. */
export const plainSpaces = (text: string): string => text.replace(/\p{Zs}/gu, " ")

const tidy = (text: string): string => text.replace(/^\uFEFF+/, "").replace(/\r*\n|\r/g, "\n")

/** The file's text, with no byte order mark and with `\n` line ends. */
export const readText = Effect.fnUntraced(function* (file: string) {
  const attempt = <A>(read: () => A) => Effect.try({ try: read, catch: (error) => unreadable(file, error) })
  const stats = yield* attempt(() => statSync(file))
  // Reading a pipe or a device may never end.
  if (!stats.isFile()) return yield* new ConfigError({ file, reason: "it is not a regular file" })
  if (stats.size > maxBytes) return yield* new ConfigError({ file, reason: "it is larger than 4 MB" })
  const bytes = yield* attempt(() => readFileSync(file))
  const text = tidy(yield* decodeText(bytes))
  const fault = firstFault(bytes, text)
  if (fault === -1) return text
  const lineNumber = positionAt(text, fault).line
  return yield* new ConfigError({ file, lineNumber, reason: "it is not UTF-8 text; save it as UTF-8" })
})
