/** Writes to stdout and stderr. Each write is awaited, so a slow reader loses nothing when the process exits. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

export class OutputFailed extends Data.TaggedError("OutputFailed")<{ readonly message: string }> {}

const writeTo = (stream: NodeJS.WriteStream, text: string) =>
  Effect.callback<void, NodeJS.ErrnoException>((resume) => {
    // The callback hears of every failure. Without a listener, the stream would throw it as well.
    if (stream.listenerCount("error") === 0) stream.on("error", () => {})
    stream.write(text, (error) => resume(error ? Effect.fail(error) : Effect.void))
  })

/** What a write gives once the reader has gone, as `head` does when it has enough. */
const readerGone = new Set<string | undefined>(["EPIPE", "ECONNRESET", "ERR_STREAM_DESTROYED"])

export const write = (text: string): Effect.Effect<void, OutputFailed> =>
  Effect.catch(
    Effect.suspend(() => writeTo(process.stdout, text)),
    (error) =>
      readerGone.has(error.code)
        ? Effect.void
        : Effect.fail(new OutputFailed({ message: `Cannot write to stdout: ${error.message}` })),
  )

export const writeError = (text: string): Effect.Effect<void> =>
  Effect.ignore(Effect.suspend(() => writeTo(process.stderr, text)))

export const print = (line: string) => write(`${line}\n`)

export const printError = (line: string) => writeError(`${line}\n`)
