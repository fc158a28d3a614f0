/** Asks for one line on stderr, so that stdout stays the command's result. */
import { createInterface } from "node:readline"
import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { writeError } from "./output.js"

export const canAsk = (): boolean => isatty(0) && isatty(2)

/** The terminal keeps its own line editing, so Ctrl-C stays a signal. */
const readLine = Effect.callback<string | undefined>((resume) => {
  if (process.stdin.readableEnded) return resume(Effect.succeed(undefined))
  const lines = createInterface({ input: process.stdin, terminal: false })
  let typed: string | undefined
  lines.once("line", (line) => {
    typed = line.trim()
    lines.close()
  })
  lines.once("close", () => resume(Effect.succeed(typed)))
  return Effect.sync(() => lines.close())
})

/** Gives `undefined` at the end of input. */
export const askLine = (prompt: string): Effect.Effect<string | undefined> =>
  Effect.andThen(writeError(prompt), readLine).pipe(Effect.onInterrupt(() => writeError("\n")))
