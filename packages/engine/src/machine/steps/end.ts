/** Decisions that cut a step short, and end a run. */
import { Ending, Failure } from "keelson/protocol"
import { SavedError, toSavedError } from "#internal/protocol"
import type { EventOf } from "../../domain/events/session-event.js"
import { sameModel } from "../../domain/model.js"
import { findCall, findPassed, hasPassedAtWork, hasUnseenInput, type Run } from "../../domain/state.js"
import type { Wait } from "../../domain/waits.js"
import { cutCall, passWaiting, stopCall, stopPassed } from "../calls/calls.js"
import { failHeldCalls } from "../calls/holds.js"
import { Draft } from "../draft.js"
import { holdQueue } from "../inputs/queue.js"
import { notify } from "../inputs/reports.js"
import { outrunJudge } from "./begin.js"

/** What a failed attempt leaves besides its failure. */
type Remains = Pick<EventOf<"StepEnded">, "spent" | "evidence">

/** Ends the open step where it stands. Every call gets its one result. A failed attempt's text is not kept. */
const cutStep = (draft: Draft, error: SavedError, { spent, evidence }: Remains = {}): void => {
  const step = draft.state.run?.step
  if (!step) return
  for (const call of step.calls) stopCall(draft, call, error.data.message)
  const streamed = step.phase._tag === "Calling" ? draft.streamed : []
  if (streamed.length === 0) draft.emit({ _tag: "StepEnded", error, spent, evidence })
  else if (error.name === "MessageAbortedError") draft.emit({ _tag: "StepEnded", error, partial: streamed })
  else draft.emit({ _tag: "StepEnded", error, spent, evidence, discarded: streamed.map(({ id }) => id) })
}

const stopped = (tag: "Aborted" | "Superseded", message: string): SavedError => ({
  name: "MessageAbortedError",
  data: { tag, message, stage: "run" },
})

/** Cancels all the work under way for the input `by`, which takes the place of all the others. */
export const supersede = (draft: Draft, by: string, spares?: (wait: Wait) => boolean): void => {
  const why = "The user changed course."
  if (spares) passWaiting(draft, spares)
  cutStep(draft, stopped("Superseded", why))
  for (const { id } of draft.state.run?.inputs ?? []) {
    if (id !== by) draft.emit({ _tag: "InputSettled", id, settlement: { _tag: "Superseded", by } })
  }
  stopPassed(draft, why, spares)
}

/** A passed call that is at work keeps the run going, with no step, and its report is then answered. */
export const endRun = (draft: Draft, ending: Ending): void => {
  const { run, ancestors } = draft.state
  outrunJudge(draft)
  const isNews = ending._tag !== "Finished" && ending !== run?.ending
  if (isNews) holdQueue(draft, true)
  if (hasPassedAtWork(draft.state)) return isNews ? draft.emit({ _tag: "RunEnding", ending }) : undefined
  draft.emit({ _tag: "RunEnded", ending })
  if (ancestors.length > 0) return
  if (ending._tag === "Finished" && run?.turn) notify(draft, run.turn.input.user, "finished")
  if (ending._tag === "Failed") notify(draft, run?.turn?.input.user, "failed", ending.failure.message)
}

/** The text stays, and is no answer. */
export const cutOff: Failure = {
  _tag: "IncompleteReply",
  stage: "run",
  rule: "output-limit",
  message: "The reply reached the output limit before it was complete.",
  advice: 'Send "continue", or raise the model\'s output limit.',
}

export const failRun = (draft: Draft, cause: Failure, remains?: Remains): void => {
  const { run } = draft.state
  if (!run) return
  const attempts = run.failures.map(({ failure: { _tag, message, status, code }, at }) => {
    return { tag: _tag, message, at, status, code }
  })
  const failure = attempts.length > 0 ? { ...cause, attempts } : cause
  cutStep(draft, toSavedError(failure), remains)
  const settlement = { _tag: "Failed", failure, replyID: run.step?.id ?? "" } as const
  // One model's failure says nothing about another that a newer input has named.
  const goesOn = failure.stage !== "run" && hasUnseenInput(run) && namesAnotherModel(run)
  for (const { id, seen } of run.inputs) if (seen || !goesOn) draft.emit({ _tag: "InputSettled", id, settlement })
  if (run.heldBy.length > 0 && draft.state.run?.heldBy.length === 0) failHeldCalls(draft)
  if (!goesOn) endRun(draft, { _tag: "Failed", failure })
}

/** For work that cannot go on. A passed call goes with the run, or it would be taken up again. */
export const failWork = (draft: Draft, failure: Failure, callID = ""): void => {
  const call = findCall(draft.state, callID)
  draft.answer({ _tag: "FailRun" })
  if (call && (call.flow || findPassed(draft.state, callID))) cutCall(draft, call, failure.message)
  failRun(draft, failure)
}

export const namesAnotherModel = ({ turn, step }: Run): boolean =>
  !!turn && !!step && !sameModel(turn.model, step.model)

const abortMessages = {
  abort: "The user aborted the run.",
  rejected: "The user refused a request.",
  agent: "The agent cancelled its turn.",
}

/** Ends the run, and leaves alone what earlier turns left waiting. */
export const abortTurn = (draft: Draft, reason: keyof typeof abortMessages): void => {
  if (!draft.state.run) return
  cutStep(draft, stopped("Aborted", abortMessages[reason]))
  const settlement = { _tag: "Aborted", reason } as const
  for (const { id } of draft.state.run?.inputs ?? []) draft.emit({ _tag: "InputSettled", id, settlement })
  endRun(draft, { _tag: "Aborted" })
}

export const abortRun = (draft: Draft, reason: keyof typeof abortMessages): void => {
  stopPassed(draft, abortMessages[reason])
  abortTurn(draft, reason)
}

/** Gives whether there was anything to stop. */
export const abort = (draft: Draft, keepQueue: boolean): boolean => {
  const before = draft.events.length
  draft.answer({ _tag: "Abort", keepQueue })
  if (!keepQueue) {
    const settlement = { _tag: "Aborted", reason: "abort" } as const
    for (const { id } of draft.state.queue) draft.emit({ _tag: "InputSettled", id, settlement })
    holdQueue(draft, false)
  }
  abortRun(draft, "abort")
  return draft.events.length > before
}
