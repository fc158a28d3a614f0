/** Drives a workflow until it returns, has nothing to do but wait, or has undone what it did. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import * as Result from "effect/Result"
import { PreventSchedulerYield } from "effect/Scheduler"
import type { Metadata } from "keelson/protocol"
import { type Call, findCall } from "../../domain/state.js"
import { type CallSite, type PreparedCall, type ToolContext, ToolError, type ToolResult } from "../../domain/tool.js"
import { closeWaits } from "../../machine/calls/calls.js"
import { DecisionEnv } from "../../machine/env.js"
import { Journal } from "../../ports/journal.js"
import { whileStorageIsAway } from "../../ports/storage-away.js"
import { SessionStore } from "../../store/session-store.js"
import { absorbAll, type Trace } from "../../transcript/operation-log.js"
import type { CallArguments } from "../call-arguments.js"
import type { Job } from "../job.js"
import { Toolbox } from "../toolbox.js"
import { makeOnce } from "./once.js"
import { makeOperations } from "./operations.js"
import { type Operation, Replay } from "./replay.js"

interface Given extends Pick<CallArguments, "conceal" | "concealCredentials">, Pick<ToolContext, "note"> {
  readonly body: NonNullable<PreparedCall["workflow"]>
  readonly site: CallSite
  readonly shown: Metadata
}

type Body = Fiber.Fiber<ToolResult, ToolError>

/** How long an operation has to come back with its outcome, once the body no longer waits for it. */
const graceMs = 5_000
/** Leaving costs a replay, so one with a long log stays a while in case its wait is short. */
const [longLog, lingerMs] = [32, 10_000]
const mostNamed = 20

const listed = (heading: string, traces: ReadonlyArray<Trace>): ReadonlyArray<string> => {
  const names = traces.slice(0, mostNamed).map(({ name, why }) => (why ? `${name} (${why})` : name))
  const more = traces.length > mostNamed ? `, and ${traces.length - mostNamed} more` : ""
  return traces.length > 0 ? [`${heading}: ${names.join(", ")}${more}.`] : []
}

const account = (traces: ReadonlyArray<Trace>): ReadonlyArray<string> => [
  ...listed(
    "Undone",
    traces.filter(({ state }) => state === "undone"),
  ),
  ...listed(
    "Stays done",
    traces.filter(({ state }) => state === "stays" || state === "undoable"),
  ),
  ...listed(
    "Outcome unknown",
    traces.filter(({ state }) => state === "unknown"),
  ),
]

const isOnce = ({ kind }: Operation): boolean => kind === "once"
const isUndoable = ({ undoable }: Operation): boolean => undoable === true

/** Gives the running operations of which `counts` holds this long to end, unless the call is given up meanwhile. */
const letFinish = Effect.fnUntraced(function* (replay: Replay, counts: (operation: Operation) => boolean, ms: number) {
  const wasWithdrawn = replay.flow?.stopped?.withdrawn
  const goesOn = () =>
    replay.flow?.stopped?.withdrawn === wasWithdrawn &&
    Array.from(replay.running.values()).some((operation) => operation && counts(operation))
  const ending = Effect.gen(function* () {
    for (yield* replay.catchUp; goesOn(); yield* replay.catchUp) yield* replay.awaitNews
  })
  if (goesOn() && Option.isNone(yield* Effect.timeoutOption(ending, ms))) yield* replay.storeOutcomes()
})

/** Newest first. An operation may outlast its grace and finish meanwhile, so the next is chosen anew each time. */
const undoAll = Effect.fnUntraced(function* (replay: Replay, undos: ReadonlyMap<string, Effect.Effect<void>>) {
  let [left, known] = [Array.of<Trace>(), -1]
  for (;;) {
    yield* replay.storeOutcomes({ holdLater: true })
    if (replay.log.ended.size > known) left = replay.log.traces().filter(({ state }) => state === "undoable")
    const next = left.shift()
    if (!next) return
    yield* undos.get(next.key) ?? Effect.void
    yield* replay.catchUp
    known = replay.log.ended.size
  }
})

export const makeRunWorkflow = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const journal = yield* Journal
  const store = yield* SessionStore
  const toolbox = yield* Toolbox
  const forkInEngine = yield* FiberSet.makeRuntime()
  /** By call, how long to stay for a body that was once left while it awaited something that is no operation. */
  const stays = new Map<string, number>()

  const wake = (sessionID: string, { id, wakings }: Call): void => {
    stays.set(id, 2 * (stays.get(id) ?? lingerMs))
    for (const oldest of stays.keys()) if (stays.size > 1_000) stays.delete(oldest)
    const waking = store.transact(sessionID, (session) =>
      session.commit((draft) => {
        const now = findCall(draft.state, id)
        const isOurs = (draft.state.run?.owner ?? env.owner) === env.owner
        if (isOurs && now?.parked && now.wakings === wakings) draft.emit({ _tag: "CallWoken", id })
      }),
    )
    forkInEngine(Effect.ignore(waking))
  }

  /** The decision is made again if another process wrote first. By then the pass is over, so news needs a new one. */
  const park = (replay: Replay, call: Call): Effect.Effect<void> => {
    let wentOn = false
    const goOn = () => {
      if (!wentOn) wake(replay.job.session.id, call)
      wentOn = true
    }
    return replay.job.commit((draft) => {
      if (!replay.left && !replay.isLevel) return
      replay.left = goOn
      draft.emit({ _tag: "CallParked", id: call.id })
      if (!replay.isLevel) draft.emit({ _tag: "CallWoken", id: call.id })
    })
  }

  /** Returns once the body has ended or must stop. If it only waits, the call is parked, which interrupts this. */
  const advance = Effect.fnUntraced(function* (replay: Replay, body: Body, call: Call) {
    for (;;) {
      yield* replay.catchUp
      if (body.pollUnsafe() || replay.misuse !== undefined || replay.flow?.stopped) return
      if (yield* replay.handOver) continue
      if (replay.running.size > 0 || replay.waiting.size === 0) yield* replay.awaitNews
      else if (yield* replay.comeToRest) {
        const stayMs = stays.get(call.id) ?? (replay.log.ended.size > longLog ? lingerMs : 0)
        if (stayMs > 0 && Option.isSome(yield* Effect.timeoutOption(replay.awaitNews, stayMs))) continue
        yield* park(replay, call)
        if (replay.left) return yield* Effect.interrupt
      }
    }
  })

  /** An `undo` is a closure in the body, so a pass that has not met them all goes on over the stored outcomes. */
  const gatherUndos = Effect.fnUntraced(function* (replay: Replay, body: Body, undos: ReadonlyMap<string, unknown>) {
    yield* replay.catchUp
    const wanted = replay.log.traces().filter(({ state }) => state === "undoable")
    while (wanted.some(({ key }) => !undos.has(key))) {
      yield* replay.catchUp
      if ((yield* replay.handOver) || !(yield* replay.comeToRest)) continue
      if (replay.waiting.size > 0 || body.pollUnsafe() || replay.misuse !== undefined) return
      if (Option.isNone(yield* Effect.timeoutOption(replay.awaitNews, graceMs))) return
    }
  })

  const whyFailed = (cause: Cause.Cause<ToolError>, { conceal }: Given): Effect.Effect<string> => {
    const error = Cause.findError(cause)
    if (Result.isSuccess(error)) return Effect.succeed(error.success.message)
    if (Cause.hasInterruptsOnly(cause)) return Effect.succeed("The workflow interrupted itself.")
    const logged = Effect.logError(env.secrets.screen(conceal(`A workflow crashed. ${Cause.pretty(cause)}`)))
    return Effect.as(logged, "The workflow crashed. The cause is in the host's log.")
  }

  const drive = Effect.fnUntraced(function* (job: Job, call: Call, given: Given) {
    const { site, shown, conceal, concealCredentials } = given
    const replay = new Replay(job, call.id, journal, Effect.runForkWith(yield* Effect.context<never>()))
    // The body itself is not interrupted here: to leave, or to shut down, must run no `finally` of its.
    yield* Effect.addFinalizer(() =>
      Effect.suspend(() => {
        replay.left ??= () => {}
        const interrupting = Array.from(replay.running.keys())
        for (const fiber of interrupting) fiber.interruptUnsafe()
        replay.stopping.abort()
        return Fiber.awaitAll(interrupting)
      }),
    )
    const ranIn = call.flow?.ranIn
    if (ranIn) yield* Effect.orDie(whileStorageIsAway(absorbAll(journal, ranIn, 0, [replay.log])))
    yield* Effect.forkScoped(replay.follow, { startImmediately: true })
    yield* replay.catchUp

    const surroundings = { env, conceal, concealCredentials }
    const { once, undos } = makeOnce(replay, surroundings)
    const operations = makeOperations(replay, { ...surroundings, call, shown, once, startChild: toolbox.startChild })
    const note: ToolContext["note"] = (progress) =>
      Effect.callback((resume) => {
        if (replay.left) return replay.left()
        if (replay.isBehind || replay.flow?.stopped) return resume(Effect.void)
        replay.fork(Effect.map(given.note(progress), () => resume(Effect.void)))
      })
    // A branch that was preempted could be overtaken, and lose on a replay the race that it had won.
    const body = yield* Effect.forkDetach(
      Effect.provideService(
        Effect.suspend(() => given.body({ ...site, ...operations, note })),
        PreventSchedulerYield,
        true,
      ),
      { startImmediately: true },
    )
    body.addObserver(() => (replay.left ?? replay.nudge)())
    // A workflow that is stopped before it has done anything has no undoing, and its job just ends.
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        const now = findCall(job.session.state, call.id)
        if (!now || now.status === "finished" || now.flow?.stopped) body.interruptUnsafe()
      }),
    )

    yield* advance(replay, body, call)
    stays.delete(call.id)
    const exit = body.pollUnsafe()
    const returned = replay.misuse === undefined && exit && Exit.isSuccess(exit) ? exit : undefined
    // A once that lost a race, or was never awaited, has begun all the same.
    if (returned && !replay.flow?.stopped) yield* letFinish(replay, isOnce, graceMs)
    if (!replay.flow?.stopped) {
      if (returned) return returned.value
      const why = replay.misuse ?? (exit && Exit.isFailure(exit) ? yield* whyFailed(exit.cause, given) : "")
      yield* job.commit((draft) => {
        if (replay.flow?.stopped) return
        draft.answer({ _tag: "Operate" })
        closeWaits(draft, call.id)
        draft.emit({ _tag: "WorkflowStopped", id: call.id, error: env.secrets.screen(conceal(why)) })
      })
      // Nobody is waiting for it to stop, so what runs beside the failure may finish, and is then undone.
      if (!replay.flow?.stopped?.withdrawn) yield* letFinish(replay, isUndoable, env.limits.hookMs)
      if (!replay.flow?.stopped?.withdrawn) yield* letFinish(replay, isOnce, graceMs)
    }
    replay.stopping.abort()
    yield* letFinish(replay, isUndoable, graceMs)
    yield* gatherUndos(replay, body, undos)
    yield* undoAll(replay, undos)
    return yield* new ToolError({ message: [replay.flow?.stopped?.error, ...account(replay.log.traces())].join("\n") })
  })

  return (job: Job, call: Call, given: Given): Effect.Effect<ToolResult, ToolError> =>
    Effect.scoped(drive(job, call, given))
})
