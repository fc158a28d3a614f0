/** Opens a stream of protocol frames to an agent: a command's stdio, or a WebSocket. The scope ends it. */
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import { readLines, startProcess } from "#internal/processes"

export interface CommandTarget {
  readonly command: string
  readonly args?: ReadonlyArray<string> | undefined
  /** The agent's whole environment. Defaults to this process's. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined
  readonly cwd?: string | undefined
}

export interface EndpointTarget {
  readonly endpoint: string
  readonly headers?: Readonly<Record<string, string>> | undefined
}

export type AgentTarget = CommandTarget | EndpointTarget

/** The agent could not be reached (`spawn`, `connect`), or has gone (`exit`, `closed`). */
export class TransportFailed extends Data.TaggedError("TransportFailed")<{
  readonly reason: "spawn" | "connect" | "exit" | "closed"
  readonly message: string
  readonly exitCode?: number | undefined
  /** The HTTP status that refused a WebSocket. */
  readonly status?: number | undefined
  /** The end of what the agent wrote there, not screened of secrets. It is no part of `message`. */
  readonly stderr?: string | undefined
}> {}

export interface Transport {
  /** Its readable side closes after the last frame, once `ended` has its answer. */
  readonly stream: Stream
  /** Waits until the agent has gone, and says how. */
  readonly ended: Effect.Effect<TransportFailed>
}

const stderrLimit = 2000
const frameBytes = 64 * 1024 * 1024
const graceMs = { afterStdin: 1000, afterTerm: 2000, lastOutput: 250, probe: 3000 }

const parseFrame = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

const isFrame = (value: unknown): value is AnyMessage => Predicate.hasProperty(value, "jsonrpc")

/** Turns text into frames and back. Banners and log lines among the frames are skipped. */
const makeChannel = (send: (text: string) => void) => {
  const ended = Deferred.makeUnsafe<TransportFailed>()
  let reader: ReadableStreamDefaultController<AnyMessage> | undefined
  const readable = new ReadableStream<AnyMessage>({
    start: (controller) => void (reader = controller),
    cancel: () => void (reader = undefined),
  })
  const writable = new WritableStream<AnyMessage>({ write: (frame) => send(JSON.stringify(frame)) })
  const end = (failure: TransportFailed) => {
    Deferred.doneUnsafe(ended, Effect.succeed(failure))
    reader?.close()
    reader = undefined
  }
  return {
    transport: { stream: { readable, writable }, ended: Deferred.await(ended) } satisfies Transport,
    receive: (text: string, bytes = Buffer.byteLength(text)) => {
      if (bytes > frameBytes)
        return end(
          new TransportFailed({ reason: "closed", message: `The agent sent a message of over ${frameBytes} bytes` }),
        )
      const frame = parseFrame(text)
      if (isFrame(frame)) reader?.enqueue(frame)
    },
    end,
  }
}

/** Starts a command in a process group of its own, which the scope ends. */
export const spawnAgent = ({ command, args = [], env, cwd }: CommandTarget) =>
  Effect.acquireRelease(
    Effect.tryPromise({
      try: () => startProcess([command, ...args], { env, cwd }),
      catch: (error) => {
        const cause = Predicate.isError(error) ? error.message : String(error)
        return new TransportFailed({ reason: "spawn", message: `Cannot start ${command}: ${cause}` })
      },
    }),
    ({ stop }) => Effect.promise(() => stop(graceMs.afterStdin, graceMs.afterTerm)),
  ).pipe(Effect.map(({ child }) => child))

const openCommand = Effect.fnUntraced(function* (target: CommandTarget) {
  const child = yield* spawnAgent(target)
  const channel = makeChannel((text) => child.stdin.writable && child.stdin.write(`${text}\n`))
  let stderr = ""
  const end = () => {
    const { exitCode, signalCode } = child
    const how =
      exitCode !== null
        ? `exited with code ${exitCode}`
        : signalCode
          ? `was ended by ${signalCode}`
          : "closed its stdout"
    const message = `${target.command} ${how}`
    channel.end(
      new TransportFailed({ reason: "exit", message, exitCode: exitCode ?? undefined, stderr: stderr.trim() }),
    )
  }
  // A grandchild can hold the pipes open after the exit, and an agent can close its stdout and live on.
  const endSoon = () => void setTimeout(end, graceMs.lastOutput).unref()
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-stderrLimit)))
  void readLines(child.stdout, frameBytes, ({ text, bytes }) => channel.receive(text, bytes)).then(endSoon)
  child.on("exit", endSoon).on("close", end)
  return channel.transport
})

/** Without the credentials and query that a URL may hold. */
const nameOf = (endpoint: string) => endpoint.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/s, "")

/** A WebSocket does not say why it was refused, so the same address is asked again over HTTP. */
const refusal = ({ endpoint, headers }: EndpointTarget) =>
  Effect.promise(async (interrupted) => {
    const signal = AbortSignal.any([interrupted, AbortSignal.timeout(graceMs.probe)])
    const answer = await fetch(endpoint.replace(/^ws/i, "http"), {
      headers: { ...headers },
      redirect: "manual",
      signal,
    }).then(
      ({ status, statusText, body }) => {
        body?.cancel().catch(() => {})
        return { status, cause: `refused with HTTP ${status} ${statusText}`.trim() }
      },
      (error: Error) => ({ status: undefined, cause: error.message }),
    )
    const message = `Cannot connect to ${nameOf(endpoint)}: ${answer.cause}`
    return new TransportFailed({ reason: "connect", message, status: answer.status })
  })

const openEndpoint = Effect.fnUntraced(function* (target: EndpointTarget) {
  const name = nameOf(target.endpoint)
  if (typeof WebSocket === "undefined") {
    const message = `Cannot connect to ${name}: a WebSocket needs Node 22 or later, or Bun`
    return yield* new TransportFailed({ reason: "connect", message })
  }
  const socket = yield* Effect.acquireRelease(
    Effect.try({
      // Bun and Node take headers where the standard takes protocols.
      try: (): WebSocket => Reflect.construct(WebSocket, [target.endpoint, { headers: { ...target.headers } }]),
      catch: () =>
        new TransportFailed({
          reason: "connect",
          message: `Cannot connect to ${name}: its URL or headers are not valid`,
        }),
    }),
    (opened) => Effect.sync(() => opened.close()),
  )
  const channel = makeChannel((text) => socket.readyState === WebSocket.OPEN && socket.send(text))
  const opened = Deferred.makeUnsafe<boolean>()
  socket.addEventListener("open", () => Deferred.doneUnsafe(opened, Effect.succeed(true)))
  socket.addEventListener("error", () => Deferred.doneUnsafe(opened, Effect.succeed(false)))
  socket.addEventListener("message", ({ data }) => channel.receive(String(data)))
  socket.addEventListener("close", ({ code }) => {
    Deferred.doneUnsafe(opened, Effect.succeed(false))
    channel.end(new TransportFailed({ reason: "closed", message: `${name} closed the connection (code ${code})` }))
  })
  return (yield* Deferred.await(opened)) ? channel.transport : yield* Effect.flatMap(refusal(target), Effect.fail)
})

export const openTransport = (target: AgentTarget): Effect.Effect<Transport, TransportFailed, Scope.Scope> =>
  "command" in target ? openCommand(target) : openEndpoint(target)
