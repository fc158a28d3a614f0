/** Keeps one server connected and its list of tools fresh. An outage gives one warning, and is waited out. */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Semaphore from "effect/Semaphore"
import type { ToolError } from "keelson/engine"
import { refusal } from "../define.js"
import { type CallResult, type Client, connect } from "./client.js"
import type { McpServer } from "./server.js"
import { explain, McpError } from "./transport.js"

/** The longest that a step waits for a server, counted from the host's start. */
const startMillis = 5000
const relistMillis = 1000
const firstRetryMillis = 1000
const lastRetryMillis = 60_000
/** A server that fails again sooner than this is still in the same outage. */
const steadyMillis = 60_000
const warningLength = 1000

/** What a server last said of itself. It outlasts an outage, which keeps the provider's cache. */
export interface Offer {
  readonly tools: ReadonlyArray<unknown>
  readonly instructions: string
}

export interface Link {
  readonly name: string
  /** Waits until the server has first answered, failed or taken too long. */
  readonly started: Effect.Effect<void>
  offer(): Offer
  /** Why it is not connected, if it is not. */
  outage(): string | undefined
  call(tool: string, input: unknown): Effect.Effect<CallResult, ToolError>
  warn(problem: string): Effect.Effect<void>
}

interface Connection {
  readonly client: Client
  readonly relist: Effect.Effect<void, McpError>
  /** Gives the connection up. From then on, calls wait for the next one. */
  readonly drop: (error: McpError) => Effect.Effect<void>
}

const callOn = ({ client, relist, drop }: Connection, tool: string, input: unknown) =>
  client.callTool(tool, input).pipe(
    Effect.tapError((error) => (error.fatal ? drop(error) : Effect.void)),
    // A call may change the list, and the notice of that could come too late for the next step.
    Effect.tap(() => (client.changeable ? Effect.ignore(Effect.timeout(relist, relistMillis)) : Effect.void)),
  )

export const keepLinked = Effect.fnUntraced(function* (
  name: string,
  server: McpServer,
  screen: (text: string) => string,
) {
  const started = yield* Latch.make()
  /** Open while a call waits for a connection, which cuts the pause before the next attempt short. */
  const wanted = yield* Latch.make()
  /** The connection in use, or else the outcome of the next attempt. */
  let current = Deferred.makeUnsafe<Connection, McpError>()
  let offer: Offer = { tools: [], instructions: "" }
  let connectedAt = Infinity
  let outage = "It has not answered yet."
  let failures = 0
  let warned = false

  // Warnings go to the host's logger, whichever session's step comes upon them.
  const hostContext = yield* Effect.context()
  const warn = (problem: string) => {
    const line = screen(`The MCP server "${name}" ${problem}`).replace(/[\p{Cc}\s]+/gu, " ")
    return Effect.provideContext(Effect.logWarning(line.trim().slice(0, warningLength)), hostContext)
  }
  const warnOfOutage = Effect.fnUntraced(function* (problem: string) {
    if (!warned) yield* warn(problem)
    warned = true
    yield* started.open
  })
  const retire = (outcome: typeof current) => {
    if (current !== outcome) return
    current = Deferred.makeUnsafe()
    wanted.closeUnsafe()
  }

  const serve = Effect.fnUntraced(function* (outcome: typeof current) {
    const client = yield* connect(server)
    const lost = yield* Deferred.make<never, McpError>()
    const drop = (error: McpError) => Effect.suspend(() => (retire(outcome), Effect.asVoid(Deferred.fail(lost, error))))
    // A defect in a loop gives the connection up, so that it is warned of and the next attempt starts the loop again.
    const forkWatched = (loop: Effect.Effect<unknown, McpError>) =>
      loop.pipe(
        Effect.catchDefect((defect) => new McpError({ message: explain(defect), fatal: true })),
        Effect.catch(drop),
        Effect.forkScoped,
      )
    yield* forkWatched(client.watch)
    const turn = yield* Semaphore.make(1)
    const { listTools, instructions } = client
    const relist = turn.withPermit(Effect.map(listTools, (tools) => void (offer = { tools, instructions })))
    yield* relist
    connectedAt = yield* Clock.currentTimeMillis
    yield* Deferred.succeed(outcome, { client, relist, drop })
    yield* started.open
    const keepList = (error: McpError) =>
      error.fatal ? drop(error) : warn(`did not list its changed tools, so the old ones stay: ${error.message}`)
    yield* client.changed.pipe(Effect.andThen(Effect.catch(relist, keepList)), Effect.forever, forkWatched)
    return yield* Deferred.await(lost)
  })

  const noteOutage = Effect.fnUntraced(function* (outcome: typeof current, why: string) {
    retire(outcome)
    if ((yield* Clock.currentTimeMillis) - connectedAt > steadyMillis) [failures, warned] = [0, false]
    connectedAt = Infinity
    outage = screen(why).slice(0, warningLength)
    yield* warnOfOutage(`is unavailable, and will be tried again: ${why}`)
    yield* Deferred.fail(outcome, new McpError({ message: `it is not connected just now. ${why}` }))
  })

  const attempt = Effect.gen(function* () {
    const outcome = current
    yield* serve(outcome).pipe(
      Effect.catchCause((cause) => noteOutage(outcome, explain(Cause.squash(cause)))),
      Effect.scoped,
      Effect.catchDefect((defect) => warn(`was not closed cleanly: ${explain(defect)}`)),
    )
    yield* Effect.timeoutOption(wanted.await, Math.min(firstRetryMillis * 2 ** failures++, lastRetryMillis))
  })

  // A call that outlives the link must not wait for an attempt that will never come.
  yield* Effect.addFinalizer(() => Deferred.fail(current, new McpError({ message: "it has been shut down." })))
  yield* Effect.forkScoped(Effect.forever(attempt))
  const late = () => warnOfOutage("is slow to start. Its tools will be offered once it answers.")
  yield* Effect.forkScoped(Effect.timeoutOrElse(started.await, { duration: startMillis, orElse: late }))

  const connection = Effect.suspend(() => {
    const outcome = current
    return Effect.andThen(wanted.open, Deferred.await(outcome))
  })
  const failed = ({ message, acted }: McpError) => {
    const doubt = acted === "perhaps" ? "\nThe call may have had its effect, so it was not sent again." : ""
    return refusal(screen(`The call to the MCP server "${name}" failed: ${message}${doubt}`))
  }
  const link: Link = {
    name,
    started: started.await,
    offer: () => offer,
    outage: () => (connectedAt === Infinity ? outage : undefined),
    call: (tool, input) =>
      Effect.flatMap(connection, (open) => callOn(open, tool, input)).pipe(
        Effect.retry({ times: 1, while: ({ acted }) => acted === "no" }),
        Effect.mapError(failed),
      ),
    warn,
  }
  return link
})
