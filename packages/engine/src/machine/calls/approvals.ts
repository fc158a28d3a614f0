/** Decisions about a call that waits for someone else's approval, or for its result from outside. */
import * as Result from "effect/Result"
import { Decision, DeferredCall } from "keelson/protocol"
import { CallResult } from "../../domain/events/calls.js"
import { type Call, rootOf } from "../../domain/state.js"
import { Draft } from "../draft.js"
import { notify } from "../inputs/reports.js"
import { endCall, endWaitOf, failCall } from "./calls.js"
import { findWait } from "./waits.js"

export type Deferring = Pick<DeferredCall, "kind" | "input" | "answeredBy" | "operation"> & { readonly waitMs: number }

export const defer = (
  draft: Draft,
  { id: partID, messageID, callID, tool, user }: Call,
  { waitMs, ...asked }: Deferring,
): void => {
  const { state, env, moment } = draft
  const where = { sessionID: state.info.id, rootID: rootOf(state), messageID, callID }
  const expiresAt = Number.isFinite(waitMs) ? moment.at + waitMs : undefined
  const call = {
    id: env.nextID("req"),
    ...asked,
    ...where,
    tool,
    ...(user !== undefined && { user }),
    askedAt: moment.at,
    expiresAt,
  }
  if (asked.operation === undefined) draft.answer({ _tag: "Defer" })
  draft.emit({ _tag: "CallDeferred", partID, call, withDefaults: true })
  notify(draft, user, "needs_you", asked.kind === "approval" ? `Approve ${tool}` : `Answer ${tool}`)
}

export const decide = (draft: Draft, requestID: string, { approved, by, reason, input }: Decision) =>
  Result.map(findWait(draft.state, "approval", requestID, draft.moment.at), (wait) => {
    const { partID } = wait
    draft.answer({ _tag: "Resolve" })
    const resolution = { _tag: "CallResolved", partID, requestID, by, reason } as const
    if (wait.operation) {
      const decision = { _tag: "Value", value: { approved, by, reason, input } } as const
      return endWaitOf(draft, wait, decision, { ...resolution, outcome: approved ? "approved" : "refused" })
    }
    if (approved) return draft.emit({ ...resolution, outcome: "approved", input })
    const error = `Not run. The call was refused${by ? ` by ${by}` : ""}.${reason ? ` The reason given: ${reason}` : ""}`
    failCall(draft, partID, error, { closing: { ...resolution, outcome: "refused" } })
  })

export const submitResult = (draft: Draft, requestID: string, result: CallResult) =>
  Result.map(findWait(draft.state, "result", requestID, draft.moment.at), ({ partID }) => {
    draft.answer({ _tag: "Resolve" })
    endCall(draft, partID, result, { closing: { _tag: "CallResolved", partID, requestID, outcome: "answered" } })
  })
