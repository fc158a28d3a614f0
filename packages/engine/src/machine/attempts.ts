/** Decisions about a step's model call: its reply, its failures and the waits between them. */
import type { Failure, ModelRef } from "keelson/protocol"
import { sameModel } from "../ports/models.js"
import { compactionIsDue, startCompaction } from "./compaction.js"
import type { Draft } from "./draft.js"
import type { EventOf } from "./events.js"
import { hasUnseenInput, type Run } from "./state.js"
import { beginStep, failCall, failRun, finishStepIfDone, restartStep } from "./steps.js"

export interface Reply {
  readonly event: EventOf<"Replied">
  /** Calls that cannot run, by part id, with the reason for the model. */
  readonly unusable: ReadonlyMap<string, string>
}

const summarised = (draft: Draft, event: EventOf<"Replied">): void => {
  if (!event.parts.some((part) => part.type === "text" && /\S/.test(part.text))) {
    const advice = "Try again, or choose another model."
    return failRun(draft, { _tag: "ContextOverflow", stage: "run", message: "The model's summary was empty.", advice })
  }
  draft.emit({ ...event, parts: event.parts.filter(({ type }) => type !== "tool") })
  finishStepIfDone(draft)
}

export const replied = (draft: Draft, { event, unusable }: Reply): void => {
  if (draft.state.run?.step?.kept) return summarised(draft, event)
  draft.emit(event)
  for (const [id, reason] of unusable) failCall(draft, id, reason)
  finishStepIfDone(draft)
}

export type Verdict =
  | { readonly _tag: "Stop" }
  | { readonly _tag: "Retry"; readonly delayMs: number; readonly parked?: boolean; readonly model?: ModelRef }

const recordFailure = (
  draft: Draft,
  failure: Failure,
  retry: Omit<Extract<Verdict, { _tag: "Retry" }>, "_tag">,
): void => {
  const discarded = draft.streamed.length > 0 ? draft.streamed.map(({ id }) => id) : undefined
  const { delayMs, parked, model } = retry
  draft.emit({ _tag: "AttemptFailed", failure, next: draft.moment.at + Math.ceil(delayMs), discarded, parked, model })
}

/** Each try at a summary halves its request, so this many reach a sixty-fourth of it. */
const mostSummaryOverflows = 6

export const overflowsOf = (run: Run): number =>
  run.failures.filter(({ failure }) => failure._tag === "ContextOverflow").length

const overflowed = (draft: Draft, failure: Failure): void => {
  const { run } = draft.state
  if (!run?.step) return
  const { kept, agent, model } = run.step
  if (kept ? overflowsOf(run) >= mostSummaryOverflows : !compactionIsDue(draft, "overflow"))
    return failRun(draft, failure)
  recordFailure(draft, failure, { delayMs: 0 })
  draft.emit({ _tag: "StepDropped" })
  if (!kept) startCompaction(draft, "overflow", agent, model)
  beginStep(draft)
}

export const attemptFailed = (draft: Draft, failure: Failure, verdict: Verdict): void => {
  if (verdict._tag === "Stop") return (failure._tag === "ContextOverflow" ? overflowed : failRun)(draft, failure)
  const { run } = draft.state
  // A model that a person has just named outranks a fallback.
  const renamed = run?.turn && run.step && !sameModel(run.turn.model, run.step.model)
  recordFailure(draft, failure, renamed ? { delayMs: 0 } : verdict)
  endWaitForAnotherModel(draft)
}

export const waitEnded = (draft: Draft): void => {
  if (draft.state.run && hasUnseenInput(draft.state.run)) restartStep(draft)
  else draft.emit({ _tag: "AttemptStarted" })
}

/** One model's limit says nothing about another's, so an input that names another need not wait. */
export const endWaitForAnotherModel = (draft: Draft): void => {
  const { run } = draft.state
  if (run?.turn && run.step?.phase._tag === "Waiting" && !sameModel(run.turn.model, run.step.model)) restartStep(draft)
}
