/** Reads an export's JSON from a file or stdin, however a shell saved it. */
import { readFile } from "node:fs/promises"
import { buffer } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import { UserFile } from "keelson/host"
import { CommandFailed, reasonOf } from "../exit.js"

/** OpenCode announces an export on stderr, which `2>&1` puts in the file. */
const preamble = /^\s*(?:Exporting session[^{]*)?/

export const readExportFile = Effect.fnUntraced(function* (file: string) {
  const piped = file === "-"
  const name = piped ? "stdin" : file
  const refuse = (reason: string) => new CommandFailed({ message: `${name}: ${reason}` })
  if (piped && process.stdin.isTTY) return yield* refuse("name a file to import, or pipe one in")
  const bytes = yield* Effect.tryPromise({
    try: () => (piped ? buffer(process.stdin) : readFile(file)),
    catch: (error) => UserFile.unreadable(name, error),
  })
  const decoded = yield* UserFile.decodeText(bytes)
  if (UserFile.firstFault(bytes, decoded) !== -1) return yield* refuse("it is not UTF-8 text; save it as UTF-8")
  const text = decoded.replace(preamble, "").trimEnd()
  if (text === "") return yield* refuse("it is empty")
  return yield* Effect.try({
    try: (): unknown => JSON.parse(text),
    catch: (error) => refuse(`it is not valid JSON (${reasonOf(error)})`),
  })
})
