/** Decisions about a step's model call: its reply, its failures and the waits between them. */
import type { Failure, ModelRef } from "keelson/protocol"
import { sameModel } from "../ports/models.js"
import type { Draft } from "./draft.js"
import type { EventOf } from "./events.js"
import { hasUnseenInput } from "./state.js"
import { failCall, failRun, finishStepIfDone, restartStep } from "./steps.js"

export interface Reply {
  readonly event: EventOf<"Replied">
  /** Calls that cannot run, by part id, with the reason for the model. */
  readonly unusable: ReadonlyMap<string, string>
}

export const replied = (draft: Draft, { event, unusable }: Reply): void => {
  draft.emit(event)
  for (const [id, reason] of unusable) failCall(draft, id, reason)
  finishStepIfDone(draft)
}

export type Verdict =
  | { readonly _tag: "Stop" }
  | { readonly _tag: "Retry"; readonly delayMs: number; readonly parked?: boolean; readonly model?: ModelRef }

export const attemptFailed = (draft: Draft, failure: Failure, verdict: Verdict): void => {
  if (verdict._tag === "Stop") return failRun(draft, failure)
  const discarded = draft.streamed.length > 0 ? draft.streamed.map(({ id }) => id) : undefined
  const { delayMs, parked, model } = verdict
  draft.emit({ _tag: "AttemptFailed", failure, next: draft.moment.at + Math.ceil(delayMs), discarded, parked, model })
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
