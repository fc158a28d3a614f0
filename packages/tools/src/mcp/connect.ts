/** Opens a client over stdio or HTTP, and adds what Effect's lacks: older protocol versions, and a server's notices. */
import * as BunServices from "@effect/platform-bun/BunServices"
import * as McpClient from "effect/ai/McpClient"
import { McpClientError, TransportError } from "effect/ai/McpClientError"
import * as McpProtocol from "effect/ai/McpProtocol"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as HttpClient from "effect/http/HttpClient"
import * as HttpClientRequest from "effect/http/HttpClientRequest"
import * as Predicate from "effect/Predicate"
import * as ChildProcess from "effect/process/ChildProcess"
import * as Spawner from "effect/process/ChildProcessSpawner"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import type { LocalMcpServer, McpServer, RemoteMcpServer } from "./server.js"

export interface Listener {
  /** Runs when the server says that its tools have changed. */
  readonly changed: Effect.Effect<unknown>
  readonly lost: Deferred.Deferred<never, McpClientError>
  /** The last lines of a local server's error output. */
  complaint: string
}

const protocol = McpProtocol.v2025_11_25
/** For tools, these differ from `protocol` only in what they lack. */
const olderVersions = new Set(["2025-06-18", "2025-03-26", "2024-11-05"])
const exitMillis = 500
const complaintLength = 600

/** An error's message, with that of its first cause. */
export const explain = (error: unknown): string => {
  let root = error
  while (root instanceof Error && root.cause instanceof Error) root = root.cause
  const messages = [error, root].map((each) => (each instanceof Error ? each.message : String(each)))
  return [...new Set(messages)].join(": ")
}

/** A false match costs only a new listing. */
const hear = (line: string, listener: Listener) =>
  /"notifications\\?\/tools\\?\/list_changed"/.test(line) ? listener.changed : Effect.void

const linesOf = <E>(bytes: Stream.Stream<Uint8Array, E>) => Stream.splitLines(Stream.decodeText(bytes))

/** Whole lines only, since half a secret could not be screened. */
const noteComplaint = (line: string, listener: Listener) =>
  Effect.sync(() => {
    const lines = `${listener.complaint}\n${line}`
    listener.complaint = lines.length > complaintLength ? lines.slice(-complaintLength).replace(/^[^\n]*/, "") : lines
  })

const overheard = (child: Spawner.ChildProcessHandle, listener: Listener) =>
  Spawner.makeHandle({
    ...child,
    stdout: linesOf(child.stdout).pipe(
      // Many servers print a banner, which the client would take for a broken message.
      Stream.filter((line) => /^\s*\{/.test(line) && line.includes('"jsonrpc"')),
      Stream.tap((line) => hear(line, listener)),
      Stream.map((line) => `${line}\n`),
      Stream.encodeText,
    ),
    stderr: Stream.drain(Stream.tap(linesOf(child.stderr), (line) => noteComplaint(line, listener))),
  })

const overStdio = Effect.fnUntraced(function* (server: LocalMcpServer, listener: Listener) {
  const {
    command: [program = "", ...args],
    cwd,
    env = process.env,
  } = server
  const command = ChildProcess.make(program, args, { cwd, env, extendEnv: false, forceKillAfter: exitMillis })
  const child = yield* Effect.provide(command, BunServices.layer)
  const spawner = Spawner.make(() => Effect.succeed(overheard(child, listener)))
  const transport = yield* Effect.provideService(
    McpClient.stdio({ command, protocol }),
    Spawner.ChildProcessSpawner,
    spawner,
  )
  const exited = Effect.ignore(child.exitCode)
  const gone = new McpClientError({ reason: new TransportError({ description: "Its process ended." }) })
  yield* Effect.forkScoped(Effect.andThen(exited, Deferred.fail(listener.lost, gone)))
  // The transport closes the server's input, then would wait five seconds for it to leave.
  const kill = () => Effect.ignore(child.kill({ forceKillAfter: exitMillis }))
  yield* Effect.addFinalizer(() =>
    Effect.forkDetach(Effect.timeoutOrElse(exited, { duration: exitMillis, orElse: kill })),
  )
  return transport
})

/** Reports each older version that a server picks, and lets the client believe that it got the one it asked for. */
const negotiating = (transport: McpClient.Transport, agreed: (version: string) => void): McpClient.Transport => ({
  ...transport,
  request: (message, tool) =>
    Effect.map(transport.request(message, tool), (response) => {
      if (message.method !== "initialize" || "error" in response) return response
      const { result } = response
      if (!Predicate.isObject(result) || typeof result.protocolVersion !== "string") return response
      agreed(result.protocolVersion)
      if (!olderVersions.has(result.protocolVersion)) return response
      return { ...response, result: { ...result, protocolVersion: protocol.protocolVersion } }
    }),
})

const open = (transport: McpClient.Transport, timeout: number, agreed: (version: string) => void = () => {}) =>
  McpClient.make({ name: "keelson", version: "1", timeout }).pipe(
    Effect.provideService(McpClient.Transport, negotiating(transport, agreed)),
  )

const openRemote = Effect.fnUntraced(function* (
  { url, headers }: RemoteMcpServer,
  timeout: number,
  listener: Listener,
) {
  const session: Record<string, string> = {}
  const http = (yield* Effect.provide(HttpClient.HttpClient, FetchHttpClient.layer)).pipe(
    HttpClient.mapRequest((request) =>
      HttpClientRequest.setHeaders(HttpClientRequest.removeHeader(request, "mcp-protocol-version"), session),
    ),
    HttpClient.tap(({ headers: { "mcp-session-id": id } }) =>
      Effect.sync(() => {
        if (id !== undefined) session["mcp-session-id"] = id
      }),
    ),
    // A span would record the URL and headers, which may hold keys.
    HttpClient.transformResponse(Effect.provideService(HttpClient.TracerDisabledWhen, () => true)),
  )
  const transport = yield* Effect.provideService(
    McpClient.http({ url, headers, protocol }),
    HttpClient.HttpClient,
    http,
  )
  const client = yield* open(transport, timeout, (version) => (session["mcp-protocol-version"] = version))
  const notices = Effect.gen(function* () {
    const response = yield* http.get(url, { headers: { ...headers, accept: "text/event-stream" } })
    if (response.status === 200) yield* Stream.runForEach(linesOf(response.stream), (line) => hear(line, listener))
    return response.status
  })
  if (client.capabilities.tools?.listChanged) {
    const again = { schedule: Schedule.spaced("5 seconds"), while: (status: number) => status === 200 || status >= 500 }
    yield* notices.pipe(
      Effect.orElseSucceed(() => 500),
      Effect.repeat(again),
      Effect.forkScoped,
    )
  }
  return client
})

export const connect = Effect.fnUntraced(function* (server: McpServer, timeout: number, listener: Listener) {
  if ("url" in server) return yield* openRemote(server, timeout, listener)
  return yield* open(yield* overStdio(server, listener), timeout)
})
