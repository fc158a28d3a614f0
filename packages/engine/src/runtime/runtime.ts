/** Starts the runtime's parts, joins them to each other, and stops them in good order. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Random from "effect/Random"
import { Compactor } from "../compaction/compactor.js"
import { SessionControl } from "../control/session-control.js"
import { makeFeed, type Streaming } from "../events/feed.js"
import { Limits } from "../limits.js"
import { makeIDs } from "../machine/ids.js"
import { Permissions } from "../permissions/permissions.js"
import { Agents } from "../ports/agents.js"
import { Journal, type StoredCommit } from "../ports/journal.js"
import { Models } from "../ports/models.js"
import { Tools } from "../ports/tools.js"
import { Recovery } from "../recovery/recovery.js"
import { RetryPolicy } from "../retry/retry-policy.js"
import { RunState } from "../run-state/run-state.js"
import { Secrets } from "../secrets.js"
import { makeTaskTool } from "../subagents/task-tool.js"
import { hasChildrenToTend, makeTending } from "../subagents/tend.js"
import type { LiveSession } from "./live-session.js"
import { perform } from "./perform.js"
import { Registry } from "./registry.js"
import type { Services } from "./services.js"
import { Supervisor } from "./supervisor.js"
import { makeSweep } from "./sweep.js"
import { makeToolbox } from "./toolbox.js"

export interface RuntimeOptions {
  /** The directory that this host serves. It recovers runs of sessions there, and runs that such a host began. */
  readonly workspace?: string | undefined
  /** With `false`, a run is recovered only by `Sessions.recover` or by a command to its session. */
  readonly autoRecover?: boolean | undefined
}

const streamingIn = ({ id, state, reply }: LiveSession): ReadonlyArray<Streaming> =>
  reply ? [{ sessionID: id, seq: state.seq, news: reply.views().map((part) => reply.announce(part)) }] : []

/** Lets another engine take the run at once, without counting a crash. If it fails, the run is recovered as after one. */
const release = (session: LiveSession) =>
  session
    .exclusive(session.commit((draft) => session.owned && draft.emit({ _tag: "RunReleased" })))
    .pipe(Effect.ignoreCause)

export const startRuntime = Effect.fnUntraced(function* ({ workspace, autoRecover = true }: RuntimeOptions) {
  const journal = yield* Journal
  const runState = yield* RunState
  const agents = yield* Agents
  const models = yield* Models
  const clock = yield* Clock.Clock
  const host = {
    owner: runState.self,
    workspace,
    control: yield* SessionControl,
    compactor: yield* Compactor,
    models,
    agents: agents.all,
    limits: yield* Limits,
    nextID: makeIDs(clock, yield* Random.Random),
  }
  const forkWork = Effect.runForkWith(yield* Effect.context<never>())
  const chores = yield* FiberSet.make<void, never>()
  const forkChore = yield* FiberSet.runtime(chores)()

  const tend = makeTending(
    () => services,
    (chore) => closing || forkChore(chore),
  )
  const task = makeTaskTool(agents.all, () => services)
  let closing = false

  const supervisor: Supervisor = new Supervisor(host.owner, (session, work) =>
    forkWork(perform(services, session, work)),
  )
  const changed = (session: LiveSession, here: boolean): void => {
    const step = session.owned ? session.state.run?.step : undefined
    if (!session.reply?.continues(step)) session.reply = undefined
    supervisor.reconcile(session)
    registry.review(session)
    const { info, run } = session.state
    if (here && hasChildrenToTend(session.state)) tend(info.id)
    if (here && info.parentID !== undefined && !run) tend(info.parentID)
  }
  // An idle session catches up when it is next used. One that is running or watched must do so now.
  const found = ({ sessionID, seq }: StoredCommit): void => {
    const session = registry.peek(sessionID)
    if (!session || session.state.seq >= seq || (session.users === 0 && !session.owned)) return
    forkChore(Effect.ignore(registry.refresh(sessionID)))
  }
  const feed: Services["feed"] = yield* makeFeed({ found, streaming: () => registry.all().flatMap(streamingIn) })
  const registry: Registry = new Registry({
    journal,
    runState,
    clock,
    feed,
    host,
    changed,
    cancel: (session) => void supervisor.cancel(session),
  })
  const services: Services = {
    host,
    clock,
    journal,
    runState,
    agents,
    feed,
    registry,
    supervisor,
    secrets: yield* Secrets,
    models,
    tend,
    tools: makeToolbox(yield* Tools, task),
    toolInstructions: (yield* Tools).instructions,
    retryPolicy: yield* RetryPolicy,
    recovery: yield* Recovery,
    permissions: yield* Permissions,
  }

  yield* Effect.addFinalizer(() =>
    Effect.gen(function* () {
      closing = true
      yield* supervisor.close
      yield* FiberSet.clear(chores)
      const owned = registry.all().filter((session) => session.owned)
      yield* Effect.forEach(owned, release, { concurrency: "unbounded", discard: true })
    }),
  )
  const sweep = makeSweep(services, autoRecover)
  yield* sweep
  const everySecond = Effect.gen(function* () {
    yield* Effect.sleep("1 second")
    registry.evict()
    yield* sweep
    // News of another process's commit is lost if storage fails just then, and a caller may be waiting for it.
    yield* feed.retryIfFailed
    for (const { id, behind, users, owned } of registry.all()) {
      if (behind && users > 0 && !owned) forkChore(Effect.ignore(registry.refresh(id)))
    }
  })
  yield* Effect.forkScoped(Effect.forever(everySecond))
  return services
})
