/** Runs a local server, and exchanges lines of JSON with it. */
import * as BunServices from "@effect/platform-bun/BunServices"
import type * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as ChildProcess from "effect/process/ChildProcess"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import type { LocalMcpServer } from "./server.js"
import { explain, maxMessageBytes, McpError, type Message, parse, type Receive } from "./transport.js"
import { serialize, tooLarge, type Transport } from "./transport.js"

const exitMillis = 500
const complaintLength = 600
const edgeLength = 200

/** Of a line over the limit, `text` holds only the two ends. */
interface Line {
  readonly text: string
  readonly bytes: number
}

const readLines = <E>(output: Stream.Stream<Uint8Array, E>, limit: number, take: (line: Line) => void) => {
  let [text, bytes] = ["", 0]
  const endLine = () => {
    take({ text, bytes })
    ;[text, bytes] = ["", 0]
  }
  const feed = (chunk: string) =>
    chunk.split("\n").forEach((piece, index) => {
      if (index > 0) endLine()
      text += piece
      bytes += Buffer.byteLength(piece)
      if (bytes > limit) text = text.slice(0, edgeLength) + text.slice(-edgeLength)
    })
  return Stream.runForEach(Stream.decodeText(output), (chunk) => Effect.sync(() => feed(chunk))).pipe(
    Effect.ignore,
    Effect.map(endLine),
  )
}

/** An answer's id stands before or after its result, so the two ends tell which request to fail. */
const idFirst = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*,(?!\s*"(?:method|params)")/
const idLast = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/

const messageIn = ({ text, bytes }: Line): Message | undefined => {
  // Many servers print banners and logs, and some leave out the newline after them.
  if (bytes <= maxMessageBytes) return text.includes('"jsonrpc"') ? parse(text.slice(text.indexOf("{"))) : undefined
  const id = (idFirst.exec(text) ?? idLast.exec(text))?.[1]
  return id === undefined ? undefined : { id: Number(id), error: { message: tooLarge } }
}

export const overStdio = Effect.fnUntraced(function* (server: LocalMcpServer, receive: Receive) {
  const { command, cwd, env = process.env } = server
  const [program = "", ...args] = command
  const child = yield* ChildProcess.make(program, args, {
    cwd,
    env,
    extendEnv: false,
    forceKillAfter: exitMillis,
  }).pipe(
    Effect.provide(BunServices.layer),
    Effect.mapError((error) => new McpError({ message: explain(error), fatal: true })),
  )
  const input = yield* Queue.unbounded<string, Cause.Done>()
  const write = (message: Message) => Queue.offerUnsafe(input, `${serialize(message)}\n`)
  const hear = (line: Line) => {
    const message = messageIn(line)
    const reply = message && receive(message)
    if (reply) write(reply)
  }
  let complaint = ""
  // Whole lines only, since half a secret could not be screened.
  const complain = ({ text, bytes }: Line) => {
    if (bytes > complaintLength || text === "") return
    const lines = `${complaint}\n${text}`
    complaint = lines.length > complaintLength ? lines.slice(-complaintLength).replace(/^[^\n]*/, "") : lines
  }

  yield* Stream.fromQueue(input).pipe(Stream.encodeText, Stream.run(child.stdin), Effect.ignore, Effect.forkScoped)
  const stdout = yield* Effect.forkScoped(readLines(child.stdout, maxMessageBytes, hear))
  const stderr = yield* Effect.forkScoped(readLines(child.stderr, complaintLength, complain))
  const exited = Effect.ignore(child.exitCode)
  const closed = yield* Deferred.make<never, McpError>()
  const gone = (acted: "no" | "perhaps") =>
    new McpError({ message: `Its process ended.${complaint}`, fatal: true, acted })
  let ended = false

  yield* Effect.forkScoped(
    Effect.gen(function* () {
      yield* Effect.race(exited, Fiber.await(stdout))
      ended = true
      // Its last words may still be in the pipes, which a process that it started can hold open.
      yield* Effect.timeoutOption(Fiber.awaitAll([stdout, stderr]), exitMillis)
      yield* Deferred.fail(closed, gone("perhaps"))
    }),
  )
  // The end of its input asks it to leave. The scope then kills it.
  yield* Effect.addFinalizer(() =>
    Effect.gen(function* () {
      ended = true
      yield* Queue.end(input)
      const kill = () => Effect.ignore(child.kill({ forceKillAfter: exitMillis }))
      yield* Effect.timeoutOrElse(Effect.interruptible(exited), { duration: exitMillis, orElse: kill })
      yield* Deferred.fail(closed, gone("perhaps"))
    }),
  )

  const watch = Deferred.await(closed)
  const tell = (message: Message) =>
    Effect.suspend(() => (ended ? Effect.mapError(watch, () => gone("no")) : Effect.sync(() => void write(message))))
  return { tell, ask: (request) => Effect.andThen(tell(request), watch), watch } satisfies Transport
})
