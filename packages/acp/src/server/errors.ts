/** Refusals and endings, as ACP states them. Details go flat into an error's `data`. */
import { RequestError, type StopReason } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type * as P from "keelson/protocol"

export type Refusal = P.PromptError | P.NotFound | P.SubscriberLagged

const [notFound, invalidParams, internal] = [-32002, -32602, -32603]

const codes: Partial<Record<Refusal["_tag"], number>> = {
  SessionNotFound: notFound,
  InvalidInput: invalidParams,
  UnknownAgent: invalidParams,
  UnknownModel: invalidParams,
  TooLarge: invalidParams,
}

export const toRequestError = (error: Refusal | RequestError): RequestError =>
  error instanceof RequestError
    ? error
    : new RequestError(codes[error._tag] ?? internal, error.message, { tag: error._tag, message: error.message })

/** Failures that ACP counts as a way for a turn to stop. */
const stops: Partial<Record<P.FailureTag, StopReason>> = {
  StepLimitReached: "max_turn_requests",
  ContentFiltered: "refusal",
}

export const stopReasonOf = (
  settlement: P.Settlement,
  finish: string | undefined,
): Effect.Effect<StopReason, RequestError> => {
  if (settlement._tag === "Answered") return Effect.succeed(finish === "step-limit" ? "max_turn_requests" : "end_turn")
  if (settlement._tag !== "Failed") return Effect.succeed("cancelled")
  const { _tag: tag, ...details } = settlement.failure
  const stop = details.rule === "output-limit" ? "max_tokens" : stops[tag]
  // Even `AuthFailed` is internal: ACP's own code for it would send the client to a login that keelson does not have.
  return stop ? Effect.succeed(stop) : Effect.fail(new RequestError(internal, details.message, { tag, ...details }))
}
