/** Prints the events of a Codex run as they arrive on stdin. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type CodexEvent, decodeCodexEvents, toRunEvent } from "keelson/codex"
import { CommandFailed } from "../exit.js"
import { print } from "../terminal/output.js"

const unreadable = (error: unknown) => new CommandFailed({ message: `Cannot read stdin: ${String(error)}` })

export const decodeStdin = Effect.fnUntraced(function* ({ neutral }: { readonly neutral: boolean }) {
  if (process.stdin.isTTY) return yield* new CommandFailed({ message: "Pipe in the output of `codex exec --json`." })
  const lineOf = (event: CodexEvent) => JSON.stringify(neutral ? toRunEvent(event) : event)
  // With no `return`, a signal does not have to wait for the next chunk.
  const chunks: AsyncIterator<Uint8Array> = process.stdin[Symbol.asyncIterator]()
  const input = { [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) }
  return yield* decodeCodexEvents(Stream.fromAsyncIterable(input, unreadable)).pipe(
    Stream.runForEachArray((events) => print(events.map(lineOf).join("\n"))),
  )
})
