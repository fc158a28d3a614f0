/** Keeps one server connected and its list of tools fresh. An outage gives one warning, and is waited out. */
import type { McpClient } from "effect/ai/McpClient"
import type { McpClientError } from "effect/ai/McpClientError"
import type * as McpSchema from "effect/ai/McpSchema"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Queue from "effect/Queue"
import * as Semaphore from "effect/Semaphore"
import type { ToolError } from "keelson/engine"
import { refusal } from "../define.js"
import { connect, explain, type Listener } from "./connect.js"
import type { McpServer } from "./server.js"

/** The longest that a step waits for a server, counted from the host's start. */
const startMillis = 5000
const connectMillis = 30_000
const callMillis = 120_000
const relistMillis = 1000
const firstRetryMillis = 1000
const lastRetryMillis = 60_000
/** A server that fails again sooner than this is still in the same outage. */
const steadyMillis = 60_000

type Arguments = Parameters<McpClient["callTool"]>[0]["arguments"]

export interface Link {
  readonly name: string
  /** Waits until the server has first answered, failed or taken too long. */
  readonly started: Effect.Effect<void>
  /** The last list that it gave. It outlasts an outage, which keeps the provider's cache. */
  listed(): ReadonlyArray<McpSchema.Tool>
  call(tool: McpSchema.Tool, input: Arguments): Effect.Effect<McpSchema.CallToolResult, ToolError>
}

interface Connection {
  readonly client: McpClient
  readonly relist: Effect.Effect<void, McpClientError>
  readonly lost: Deferred.Deferred<never, McpClientError>
}

const breaksConnection = ({ reason }: McpClientError) =>
  reason._tag === "TransportError" || reason._tag === "ClosedError"

const callOn = ({ client, relist, lost }: Connection, tool: McpSchema.Tool, input: Arguments, timeout: number) =>
  client.callTool({ tool, arguments: input }, { timeout }).pipe(
    Effect.tapError((error) => (breaksConnection(error) ? Deferred.fail(lost, error) : Effect.void)),
    // A call may change the list, and the notice of that could come too late for the next step.
    Effect.tap(() =>
      client.capabilities.tools?.listChanged ? Effect.ignore(Effect.timeout(relist, relistMillis)) : Effect.void,
    ),
  )

export const keepLinked = Effect.fnUntraced(function* (
  name: string,
  server: McpServer,
  screen: (text: string) => string,
) {
  const started = yield* Latch.make()
  let listed: ReadonlyArray<McpSchema.Tool> = []
  let connection: Connection | undefined
  let connectedAt = Infinity
  let failures = 0
  let warned = false

  const warn = Effect.fnUntraced(function* (problem: string) {
    const line = screen(`The MCP server "${name}" ${problem}`).replace(/[\p{Cc}\s]+/gu, " ")
    if (!warned) yield* Effect.logWarning(line.trim().slice(0, 1000))
    warned = true
    yield* started.open
  })

  const serve = Effect.fnUntraced(function* (listener: Listener, changes: Queue.Dequeue<void>) {
    const client = yield* connect(server, server.timeout ?? connectMillis, listener)
    const turn = yield* Semaphore.make(1)
    const relist = turn.withPermit(Effect.map(client.listTools(), (tools) => void (listed = tools)))
    yield* relist
    connection = { client, relist, lost: listener.lost }
    connectedAt = yield* Clock.currentTimeMillis
    yield* started.open
    yield* Queue.take(changes).pipe(Effect.andThen(Effect.ignore(relist)), Effect.forever, Effect.forkScoped)
    return yield* Deferred.await(listener.lost)
  })

  const noteOutage = Effect.fnUntraced(function* (why: string) {
    if ((yield* Clock.currentTimeMillis) - connectedAt > steadyMillis) [failures, warned] = [0, false]
    connection = undefined
    connectedAt = Infinity
    yield* warn(`is unavailable, and will be tried again: ${why}`)
  })

  const attempt = Effect.gen(function* () {
    const changes = yield* Queue.sliding<void>(1)
    const lost = yield* Deferred.make<never, McpClientError>()
    const listener: Listener = { lost, changed: Queue.offer(changes, undefined), complaint: "" }
    yield* serve(listener, changes).pipe(
      Effect.catchCause((cause) => noteOutage(`${explain(Cause.squash(cause))} ${listener.complaint}`)),
      Effect.scoped,
    )
    yield* Effect.sleep(Math.min(firstRetryMillis * 2 ** failures++, lastRetryMillis))
  })

  yield* Effect.forkScoped(Effect.forever(attempt))
  const late = () => warn("is slow to start. Its tools will be offered once it answers.")
  yield* Effect.forkScoped(Effect.timeoutOrElse(started.await, { duration: startMillis, orElse: late }))

  const failed = (why: string) => refusal(screen(`The call to the MCP server "${name}" failed: ${why}`))
  const link: Link = {
    name,
    started: started.await,
    listed: () => listed,
    call: (tool, input) =>
      Effect.suspend(() =>
        connection
          ? Effect.mapError(callOn(connection, tool, input, server.timeout ?? callMillis), (error) =>
              failed(explain(error)),
            )
          : Effect.fail(failed("it is not connected just now.")),
      ),
  }
  return link
})
