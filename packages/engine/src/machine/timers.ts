/** The decision that a session's time has come. A commit removes whatever it fires, so nothing fires twice. */
import type { Fate, Orphan } from "../domain/rules.js"
import { waitEnded } from "./attempts.js"
import { Draft } from "./draft.js"
import { expire } from "./resolving.js"
import { failRun, nextTurn } from "./steps.js"

const deliverDue = (draft: Draft): void => {
  const { env, moment } = draft
  const due = draft.state.scheduled.filter(({ at }) => at <= moment.at)
  for (const { input } of due) draft.emit({ _tag: "InputDue", input })
  if (due.length === 0 || draft.state.run || draft.state.queueHeld) return
  draft.emit({ _tag: "RunStarted", owner: env.owner, workspace: env.workspace })
  nextTurn(draft)
}

export const fireTimers = (draft: Draft, judge: (orphan: Orphan) => Fate): void => {
  const now = draft.moment.at
  const { run, info } = draft.state
  const phase = run?.asleep ? run.step?.phase : undefined
  if (phase?._tag === "Waiting" && phase.next <= now) {
    const fate = judge({ sessionID: info.id, downMs: now - phase.next, crashes: 0 })
    if (fate._tag === "Close") failRun(draft, fate.failure)
    else waitEnded(draft)
  }
  // One expiry's report may detach the next, so each is looked up afresh.
  const nextExpired = () =>
    draft.state.deferrals.find(({ call, approved }) => !approved && (call.expiresAt ?? Infinity) <= now)
  for (let deferral = nextExpired(); deferral; deferral = nextExpired()) expire(draft, deferral)
  deliverDue(draft)
}
