/** The prompt: the command's words, then whatever was piped in. */
import { fstatSync } from "node:fs"
import * as Effect from "effect/Effect"
import { CommandFailed } from "../exit.js"
import { printError } from "../terminal/output.js"

/**
 * How long to wait for the first byte. A caller may leave stdin open and never write to it, which looks the same as a
 * slow producer. A shell's `|` is a FIFO; a socket is what programs that spawn a child leave open by default.
 */
const patienceMs = { fifo: 3000, socket: 300 }

/** All of stdin, or `undefined` if nothing has come after `patience` milliseconds. */
const readStdin = (patience: number | undefined) =>
  Effect.callback<string | undefined, CommandFailed>((resume) => {
    const { stdin } = process
    const chunks: Array<Buffer> = []
    const giveUp = () => {
      stdin.destroy()
      resume(Effect.succeed(undefined))
    }
    const timer = patience === undefined ? undefined : setTimeout(giveUp, patience)
    stdin.on("data", (chunk: Buffer) => {
      clearTimeout(timer)
      chunks.push(chunk)
    })
    stdin.on("end", () => {
      clearTimeout(timer)
      resume(Effect.succeed(Buffer.concat(chunks).toString()))
    })
    stdin.on("error", (error) => resume(new CommandFailed({ message: `Cannot read stdin: ${error.message}` })))
  })

const readPiped = Effect.fnUntraced(function* (required: boolean) {
  const stdin = fstatSync(0)
  if (stdin.isCharacterDevice()) return ""
  const patience = required || stdin.isFile() ? undefined : patienceMs[stdin.isFIFO() ? "fifo" : "socket"]
  const text = yield* readStdin(patience)
  if (text === undefined) yield* printError("Nothing came on stdin, so it is left out. Add - to wait for it.")
  return text ?? ""
})

export const promptText = Effect.fnUntraced(function* (words: ReadonlyArray<string>) {
  // Only at either end is a dash a request for stdin: in `2 - 1` it is a word.
  const spoken = words.filter((word, index) => word !== "-" || (index > 0 && index < words.length - 1))
  const piped = yield* readPiped(spoken.length === 0 || spoken.length < words.length)
  const text = [spoken.join(" "), piped.trimEnd()].filter((piece) => piece.trim() !== "").join("\n\n")
  if (text === "")
    return yield* new CommandFailed({ message: "No prompt. Give one as words, or pipe it in.", exitCode: 2 })
  return text
})
