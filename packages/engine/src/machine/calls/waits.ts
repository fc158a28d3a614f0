/** Finds what a session's calls wait for, and withdraws it. */
import * as Result from "effect/Result"
import { NotFound } from "keelson/protocol"
import { SessionEvent } from "../../domain/events/session-event.js"
import { findPassed, type SessionState, waitsOf } from "../../domain/state.js"
import type { Wait } from "../../domain/waits.js"

/** What closes a wait whose call ends first. It goes by the event that began it, which several kinds may share. */
export const withdrawalOf = (wait: Wait): SessionEvent => {
  const { id, partID, operation = { name: "" } } = wait
  if ("key" in wait) {
    const kind = wait.kind === "permission" ? "Permission" : "Question"
    return { _tag: "RequestClosed", id, kind, answer: { _tag: "Refused" } }
  }
  if ("request" in wait) return { _tag: "CallResolved", partID, requestID: id, outcome: "withdrawn" }
  if ("sessionID" in wait) return { _tag: "DelegationsCancelled", inputID: id }
  return { _tag: "OperationEnded", partID, ...operation, outcome: { _tag: "Withdrawn" } }
}

export const isOpen = (wait: Wait): boolean => !("cancelled" in wait && wait.cancelled)

export const waitsOfCall = ({ waits }: SessionState, partID: string): ReadonlyArray<Wait> =>
  waits.filter((wait) => wait.partID === partID && isOpen(wait))

/** The waits that hold up the open step. */
export const waitsOfStep = (state: SessionState): ReadonlyArray<Wait> =>
  state.waits.filter((wait) => isOpen(wait) && !findPassed(state, wait.partID))

export const noSuchRequest = (id: string): NotFound =>
  new NotFound({ message: `Request ${id.slice(0, 200)} is not waiting for an answer.` })

/** One whose time is up takes no answer, even if its timer has not fired yet. */
export const findWait = <Kind extends Wait["kind"]>(state: SessionState, kind: Kind, id: string, now: number) =>
  Result.fromNullishOr(
    waitsOf(state, kind).find((wait) => wait.id === id && (wait.expiresAt ?? Infinity) > now),
    () => noSuchRequest(id),
  )

export const pendingRequests = (states: ReadonlyArray<SessionState>) => ({
  permissions: states.flatMap((state) => waitsOf(state, "permission")).map(({ request }) => request),
  questions: states.flatMap((state) => waitsOf(state, "question")).map(({ request }) => request),
  approvals: states.flatMap((state) => waitsOf(state, "approval")).map(({ request }) => request),
  calls: states.flatMap((state) => waitsOf(state, "result")).map(({ request }) => request),
})
