/** How OpenAI and Anthropic report each failure. */
import type { ProviderFailure, RawReply } from "../script/script.js"

/** The other two are failures of the connection, and have no words. */
type Reported = Exclude<ProviderFailure, "NetworkError" | "StreamInterrupted">

export interface WireError {
  readonly tag: Reported
  readonly message?: string | undefined
  readonly retryAfterMs?: number | undefined
}

type Row = readonly [status: number, type: string | null, message: string, code?: string]

// Any error status names a cause, so an unknown failure comes as bare words under a good one.
// oxfmt-ignore
const openAI: Record<Reported, Row> = {
  RateLimited: [429, "requests", "Rate limit reached for requests per min (RPM).", "rate_limit_exceeded"],
  Overloaded: [503, "server_error", "The engine is currently overloaded.", "server_is_overloaded"],
  ServerError: [500, "server_error", "The server had an error while processing your request.", "server_error"],
  QuotaExhausted: [429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details.", "insufficient_quota"],
  AuthFailed: [401, "invalid_request_error", "Incorrect API key provided.", "invalid_api_key"],
  InvalidRequest: [400, "invalid_request_error", "Invalid value for 'temperature'.", "invalid_request_error"],
  ContentFiltered: [400, "invalid_request_error", "Your request was rejected as a result of our safety system.", "content_policy_violation"],
  ContextOverflow: [400, "invalid_request_error", "Your input exceeds the context window of this model.", "context_length_exceeded"],
  UnknownFailure: [200, null, "The reply was abandoned."],
}

// oxfmt-ignore
const anthropic: Record<Reported, Row> = {
  RateLimited: [429, "rate_limit_error", "This request would exceed your organization's rate limit of 50 requests per minute."],
  Overloaded: [529, "overloaded_error", "Overloaded"],
  ServerError: [500, "api_error", "Internal server error"],
  QuotaExhausted: [400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."],
  AuthFailed: [401, "authentication_error", "invalid x-api-key"],
  InvalidRequest: [400, "invalid_request_error", "temperature: range: 0..1"],
  ContentFiltered: [400, "invalid_request_error", "Output blocked by content filtering policy"],
  ContextOverflow: [400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"],
  UnknownFailure: [200, null, "The reply was abandoned."],
}

/** Groq reports a call that it cannot parse as the client's fault. */
export const toolUseFailed: RawReply = {
  status: 400,
  body: {
    error: {
      message: "Failed to call a function. Please adjust your prompt. See 'failed_generation' for more details.",
      type: "invalid_request_error",
      code: "tool_use_failed",
      failed_generation: "<function=",
    },
  },
}

/** Some failures are known by their words alone, so a script's message joins them instead of replacing them. */
const wordsOf = (usual: string, { tag, message, retryAfterMs }: WireError): string => {
  const replaceable = tag === "InvalidRequest" || tag === "UnknownFailure"
  const words = message === undefined ? usual : replaceable ? message : `${message} (${usual})`
  // Inside a stream there is no header to carry the wait.
  return retryAfterMs === undefined ? words : `${words} Please try again in ${retryAfterMs / 1000}s.`
}

export const openAIError = (error: WireError) => {
  const [status, type, usual, code = null] = openAI[error.tag]
  return { status, body: { error: { message: wordsOf(usual, error), type, param: null, code } } }
}

export const anthropicError = (error: WireError) => {
  const [status, type, usual] = anthropic[error.tag]
  return { status, body: { type: "error", error: { type, message: wordsOf(usual, error) } } }
}
