/** The decision that a session's time has come. A commit removes whatever it fires, so nothing fires twice. */
import type { RecoveryRules } from "../domain/rules.js"
import { ruleOf } from "../domain/waits.js"
import { advance } from "./advance.js"
import { expire, passWaiting } from "./calls/calls.js"
import { Draft } from "./draft.js"
import { deliverNext, dueInput } from "./inputs/queue.js"
import { startRun } from "./inputs/reports.js"
import { stepOnlyWaits } from "./owed.js"
import { waitEnded } from "./steps/attempts.js"
import { failRun } from "./steps/end.js"

/** A run that is at work takes a due input up when its turn ends. One that only waits for someone else is passed. */
const deliverDue = (draft: Draft): void => {
  if (!dueInput(draft)) return
  startRun(draft)
  if (!stepOnlyWaits(draft.state, (wait) => ruleOf(wait).sleeps)) return
  passWaiting(draft, () => true)
  deliverNext(draft, { dueOnly: true })
}

export const fireTimers = (draft: Draft, recovery: RecoveryRules): void => {
  const now = draft.moment.at
  const { run, info, waits } = draft.state
  const phase = run?.asleep ? run.step?.phase : undefined
  draft.answer({ _tag: "FireTimers" })
  if (phase?._tag === "Waiting" && phase.next <= now) {
    const verdict = recovery.judge({ sessionID: info.id, downMs: now - phase.next, crashes: 0 })
    if (verdict._tag === "Close") failRun(draft, verdict.failure)
    else waitEnded(draft)
  }
  for (const wait of waits)
    if ((wait.expiresAt ?? Infinity) <= now && draft.state.waits.includes(wait)) expire(draft, wait)
  deliverDue(draft)
  if (draft.state.run && !draft.state.run.step) advance(draft)
}
