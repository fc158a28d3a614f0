/** The decision to take over a run whose owner is gone. After it, the run goes on by the ordinary path. */
import type { Failure } from "keelson/protocol"
import type { Fate, Orphan } from "../domain/rules.js"
import type { Call } from "../domain/state.js"
import { dropJudge } from "./doubt.js"
import type { Draft } from "./draft.js"
import { failCall, failRun, finishStepIfDone, restartStep } from "./steps.js"

export interface Claim {
  /** Absent when the run is taken only to be aborted, which then closes whatever is open. */
  readonly judge: ((orphan: Orphan) => Fate) | undefined
  readonly mayRepeat: (call: Call) => boolean
  readonly lastSeen: number | undefined
  /** Whether a subagent that it waits for is itself waiting, for a person or a quota. */
  readonly childWaits: boolean
}

export const outcomeUnknown =
  "Outcome unknown: the server stopped while this call was running. It was not run again. " +
  "Check what it did before you repeat it."

const mayHaveActed: Failure = {
  _tag: "Interrupted",
  stage: "run",
  rule: "prompt-was-sent",
  message: "The server stopped during the agent's turn. The prompt may have reached it, so it was not sent again.",
  advice: 'Check what the agent did, then send "continue".',
}

export const claim = (draft: Draft, { judge, mayRepeat, lastSeen = 0, childWaits }: Claim): void => {
  const { run, info, at, delegations } = draft.state
  if (!run?.step) return
  const { phase, requests, calls } = run.step
  const waitsForPerson = requests.length > 0 || childWaits
  // Such a run makes no progress of its own; its child counts the crashes.
  const waitsForChild = delegations.some(({ detached, cancelled }) => !detached && !cancelled)
  const waitsUntil = phase._tag === "Waiting" ? phase.next : 0
  const after = run.owner === undefined ? "shutdown" : "crash"
  // A run that was only waiting cannot have caused the crash.
  const counted = after === "crash" && !waitsForPerson && !waitsForChild && phase._tag !== "Waiting"
  const downMs = waitsForPerson ? 0 : Math.max(0, draft.moment.at - Math.max(at, lastSeen, waitsUntil))

  draft.emit({ _tag: "RunClaimed", owner: draft.env.owner, after, counted })
  for (const call of calls) if (call.status === "running" && !mayRepeat(call)) failCall(draft, call.id, outcomeUnknown)

  dropJudge(draft, "interrupted")
  if (!judge) return
  if (run.step.external?.sent) return failRun(draft, mayHaveActed)
  const fate = judge({ sessionID: info.id, downMs, crashes: run.crashes + (counted ? 1 : 0) })
  if (fate._tag === "Close") failRun(draft, fate.failure)
  // A new message also takes away whatever clients heard of the cut reply.
  else if (phase._tag === "Calling") restartStep(draft)
  else finishStepIfDone(draft)
}
