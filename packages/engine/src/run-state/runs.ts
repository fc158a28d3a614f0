/** The runs that this engine owns: it keeps their work going, watches every fiber, and gives them up at shutdown. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import type { SessionState } from "../domain/state.js"
import { Abilities, demandingWork } from "../execution/abilities.js"
import { Executor } from "../execution/executor.js"
import { describeDefect, undiagnosed } from "../execution/failures.js"
import type { Job } from "../execution/job.js"
import { DecisionEnv } from "../machine/env.js"
import type { Work } from "../machine/owed.js"
import { abort, failWork } from "../machine/steps/end.js"
import { SessionStore } from "../store/session-store.js"
import type { Session } from "../store/session.js"
import { isAbandoned } from "./abandoned.js"
import { inNoContext } from "./async-context.js"
import { HostReady } from "./host-ready.js"
import { Workers } from "./workers.js"

/** Lets another engine take the run at once, without counting a crash. If it fails, the run is recovered as after one. */
const release = (session: Session) =>
  session
    .exclusive(session.commit((draft) => session.owned && draft.emit({ _tag: "RunReleased" })))
    .pipe(Effect.ignoreCause)

const whyEnded = (exit: Exit.Exit<void>): string =>
  Exit.isFailure(exit) && Cause.hasDies(exit.cause)
    ? `A layer of the engine threw: ${describeDefect(exit.cause)}`
    : "The work stopped itself without a result."

const make = Effect.gen(function* () {
  const { owner, secrets } = yield* DecisionEnv
  const store = yield* SessionStore
  const executor = yield* Executor
  const hostReady = yield* HostReady
  const started = Latch.makeUnsafe()
  const runFork = Effect.runForkWith(yield* Effect.context<never>())
  // The commit that makes work owed may be anyone's, such as a manager's approval.
  const fork = (work: Effect.Effect<void>) =>
    inNoContext(() => runFork(started.isOpen() ? work : started.whenOpen(work)))
  const report = (cause: Cause.Cause<unknown>) => Effect.logError(secrets.screen(Cause.pretty(cause)))

  const abilities = yield* Abilities
  const declined = new WeakMap<Session, Set<string>>()

  /** Releases the run once all that is left is work that this engine cannot do, so that nothing is cut short. */
  const decline = Effect.fnUntraced(function* (job: Job, work: Work) {
    const { session } = job
    const keys = declined.get(session) ?? new Set()
    declined.set(session, keys.add(work.key))
    const isStuck = (state: SessionState) => demandingWork(state).every(({ key }) => keys.has(key))
    for (;;) {
      yield* session.watch((state) => isStuck(state) || undefined)
      yield* job.commit((draft) => {
        if (!isStuck(draft.state)) return
        abilities.leave(session)
        draft.emit({ _tag: "RunReleased" })
      })
    }
  })

  const perform = (job: Job, work: Work) =>
    Effect.flatMap(abilities.declines(job.session, work), (declines) =>
      declines ? decline(job, work) : executor.perform(job, work, workers.quiet(job.session)),
    )

  const workers: Workers = new Workers(owner, {
    work: (job, work) => {
      // A subagent that nobody waits for still undoes what its workflow did.
      const isUndoing = work._tag === "RunTool" && work.call.flow?.stopped?.withdrawn
      return fork(
        Effect.flatMap(isUndoing ? Effect.succeed(false) : isAbandoned(store, job.session.state), (abandoned) =>
          abandoned
            ? Effect.flatMap(
                job.commit((draft) => abort(draft, false)),
                () => (job.work ? perform(job, job.work) : Effect.void),
              )
            : perform(job, work),
        ),
      )
    },
    rescue: (job, work, exit) => {
      const failing = job.tryCommit((draft) =>
        failWork(draft, undiagnosed("run", whyEnded(exit)), work._tag === "RunTool" ? work.call.id : undefined),
      )
      const logged = Exit.isFailure(exit) && Cause.hasDies(exit.cause) ? report(exit.cause) : Effect.void
      return fork(logged.pipe(Effect.andThen(failing), Effect.asVoid, Effect.catchCause(report)))
    },
  })
  store.listen({
    committed: (session) => void workers.cancel(session),
    changed: (session) => workers.reconcile(session),
  })

  yield* Effect.addFinalizer(() =>
    Effect.andThen(workers.close, () =>
      Effect.forEach(store.owned(), release, { concurrency: "unbounded", discard: true }),
    ),
  )
  return {
    /** Lets work begin in a later turn of the event loop, when whoever builds the engine has it. */
    start: Effect.asVoid(Effect.forkScoped(hostReady.whenOpen(started.open))),
    /** Waits for that turn. */
    started: started.await,
    /** Waits until the session's cancelled work has let go of whatever it held. */
    quiet: (session: Session): Effect.Effect<void> => workers.quiet(session),
    /** Waits until its stopped workflows have undone what they did, or its run is no longer this engine's. */
    undone: (session: Session): Effect.Effect<unknown> =>
      session.watch(({ passed }) => !session.owned || passed.every(({ flow }) => !flow?.stopped) || undefined),
  }
})

export class Runs extends Context.Service<Runs, Effect.Success<typeof make>>()("keelson/Runs") {
  static readonly layer: Layer.Layer<Runs, never, DecisionEnv | SessionStore | Executor | Abilities> = Layer.effect(
    Runs,
    make,
  )
}
