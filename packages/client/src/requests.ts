/** What waits for a person, of whatever kind. */
import type * as P from "keelson/protocol"
import type { ClientState } from "./state.js"

export type WaitingRequest = P.PermissionRequest | P.QuestionRequest | P.DeferredCall

/** Permissions, questions and approvals: everywhere, or in one session and its subagents. */
export const waitingRequests = (
  { permissions, questions, approvals }: ClientState,
  sessionID?: string,
): ReadonlyArray<WaitingRequest> =>
  [...permissions, ...questions, ...approvals].filter(
    (asked) => sessionID === undefined || asked.rootID === sessionID || asked.sessionID === sessionID,
  )
