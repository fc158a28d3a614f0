/** The look, every second, for sessions whose time has come. A session that waits costs nothing until then. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { Head, isWhole } from "../domain/commit.js"
import { keepGoing } from "../feed/keep-going.js"
import { DecisionEnv } from "../machine/env.js"
import { fireTimers } from "../machine/timers.js"
import { Journal } from "../ports/journal.js"
import { makeFairWork } from "../recovery/fair-work.js"
import { Recoverer } from "../recovery/recoverer.js"
import { Recovery } from "../recovery/recovery.js"
import { RunState } from "../run-state/run-state.js"
import { Runs } from "../run-state/runs.js"
import { makeDue } from "./due.js"
import { Listeners } from "./listeners.js"
import { makeNoticeDelivery } from "./notices.js"
import { removePartialCopy } from "../store/partial-copies.js"

/** How long what is due is left to the engine whose session it is, which may lack the hook or serve another project. */
const standInAfterMs = 3000
/** A notice stays due while its hook runs, so an engine with no reason to stand in waits longer, to spare a repeat. */
const anyoneDeliversAfterMs = 60_000

export const startTimers = Effect.fnUntraced(function* (autoRecover: boolean) {
  const env = yield* DecisionEnv
  const journal = yield* Journal
  const runState = yield* RunState
  const recovery = yield* Recovery
  const { command } = yield* Recoverer
  const { started } = yield* Runs
  const listeners = yield* Listeners
  const notices = yield* makeNoticeDelivery
  const due = yield* makeDue(notices.isUnderWay)
  const work = yield* makeFairWork

  /** Any engine may fire a timer and the journal lets one succeed, so this only spares the others the try. */
  const isMine = ({ info, owner, workspace }: Head, anywhere: boolean): Effect.Effect<boolean> => {
    if (owner !== undefined) return Effect.succeed(owner === env.owner)
    if (!autoRecover || !recovery.serves(env.workspace, { directory: info.directory, workspace }))
      return Effect.succeed(false)
    return Effect.map(runState.ownership(info.id, undefined, anywhere), ({ _tag }) => _tag === "Gone")
  }

  const fire = Effect.fnUntraced(function* (head: Head) {
    if (!isWhole(head)) return yield* removePartialCopy(journal, head, env.now())
    const lateMs = env.now() - (head.wakeAt ?? Infinity)
    if (!(yield* isMine(head, lateMs >= anyoneDeliversAfterMs))) {
      if (lateMs < standInAfterMs) return
      if (yield* isMine(head, true)) yield* command(head.info.id, (draft) => fireTimers(draft, recovery))
      const serves = recovery.serves(env.workspace, { directory: head.info.directory, workspace: head.workspace })
      return (autoRecover || env.role === "web") && serves && listeners.standsIn()
        ? notices.start(head.info.id)
        : undefined
    }
    const { state } = yield* command(head.info.id, (draft) => (fireTimers(draft, recovery), draft))
    if (state.owedNotices.length === 0) return
    notices.start(head.info.id)
    due.rest(state)
  })

  /** Whatever fails is still due at the next look. */
  const fireOrReport = (head: Head) =>
    Effect.catchDefect(Effect.ignore(fire(head)), (defect) =>
      Effect.logError(env.secrets.screen(`A timer of ${head.info.id} failed.\n${Cause.pretty(Cause.die(defect))}`)),
    )

  const look = Effect.gen(function* () {
    if (env.role === "web" && !listeners.standsIn()) return
    yield* work.offer(yield* due.list, fireOrReport)
  }).pipe(Effect.ignore)

  yield* keepGoing(
    "The timers",
    Effect.andThen(started, Effect.forever(Effect.andThen(look, Effect.sleep("1 second")))),
  )
})
