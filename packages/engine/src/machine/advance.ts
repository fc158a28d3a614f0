/** What follows from any decision: a step that is done ends, and the next step, turn or ending comes. */
import type { Next } from "../domain/rules.js"
import {
  dueTodos,
  hasOpenCall,
  hasPassedAtWork,
  hasUnseenInput,
  type Run,
  type Step,
  type Turn,
} from "../domain/state.js"
import { ruleOf } from "../domain/waits.js"
import { passWaiting } from "./calls/calls.js"
import { closeHeldCalls, holdForUnread } from "./calls/holds.js"
import { Draft } from "./draft.js"
import { deliverNext } from "./inputs/queue.js"
import { startRun } from "./inputs/reports.js"
import { beginStep, stepLimitOf } from "./steps/begin.js"
import { endRun, failRun } from "./steps/end.js"
import { afterOutput } from "./steps/output.js"

/** Once the reply is in and every call has its result: go on, remind, or end. */
const finishStep = (draft: Draft, run: Run, turn: Turn, step: Step): void => {
  const { control } = draft.env
  // An outside agent has had its own loop, and its reply is final.
  const next: Next = step.external
    ? { _tag: "Exit" }
    : (afterOutput(run, turn, step) ??
      control.afterReply({
        calledTools: step.calls.length > 0,
        inputWaiting: hasUnseenInput(run),
        openTodos: dueTodos(draft.state),
        stepLimit: stepLimitOf(draft, step.agent),
        ...turn,
        unsure: turn.input.unsure,
        steps: draft.state.steps,
      }))
  if (next._tag === "Stop") return failRun(draft, next.failure)
  draft.emit({ _tag: "StepEnded" })
  if (next._tag === "Reconcile") return beginStep(draft, { reminder: next.reminder, reconcile: true })
  if (next._tag === "Exit" || (step.calls.length === 0 && !step.output && hasUnseenInput(run))) {
    const settlement = { _tag: "Answered", replyID: step.id } as const
    for (const { id, seen } of run.inputs) if (seen) draft.emit({ _tag: "InputSettled", id, settlement })
    if (draft.env.owesReplies && draft.state.ancestors.length === 0)
      draft.emit({ _tag: "ReplyOwed", id: step.id, user: step.user })
  }
  if (next._tag === "Continue") beginStep(draft, next)
}

const finishSummary = (draft: Draft, { inputs }: Run): void => {
  draft.emit({ _tag: "StepEnded" })
  // The call that wrote the todos has gone into the summary, so the model is told them as on a plain "continue".
  if (inputs.length > 0)
    beginStep(draft, { reminder: draft.env.control.openingReminder("pure_continue", dueTodos(draft.state)) })
}

const finishShell = (draft: Draft, inputID: string, replyID: string): void => {
  draft.emit({ _tag: "StepEnded" })
  draft.emit({ _tag: "InputSettled", id: inputID, settlement: { _tag: "Answered", replyID } })
}

const finishStepIfDone = (draft: Draft): void => {
  const { run } = draft.state
  if (!run?.turn || run.step?.phase._tag !== "Replied") return
  const { step, turn } = run
  if (step.kept) return finishSummary(draft, run)
  if (hasOpenCall(step)) return
  return step.shell ? finishShell(draft, step.shell, step.id) : finishStep(draft, run, turn, step)
}

/** Queued turns follow each other within one run, so no idle or notice comes between them. */
export const advance = (draft: Draft): void => {
  if (hasPassedAtWork(draft.state)) startRun(draft)
  holdForUnread(draft)
  const { run } = draft.state
  if (!run) return
  if (hasUnseenInput(run)) passWaiting(draft, (wait) => ruleOf(wait).onMessage === "passes")
  // A relayed message dismisses no request, so a call of a held step may just have been permitted.
  closeHeldCalls(draft)
  finishStepIfDone(draft)
  const after = draft.state.run
  if (!after || after.step) return
  if (after.inputs.length > 0 || after.compaction || deliverNext(draft)) beginStep(draft)
  else endRun(draft, after.ending ?? { _tag: "Finished" })
}
