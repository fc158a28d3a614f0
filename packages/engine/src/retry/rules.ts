/** The one table that names a failure. The first rule that fits wins: a named cause, then a generic code, then the status. */
import type { FailureTag } from "keelson/protocol"
import type { ProviderFault } from "../domain/model.js"
import { ReplyMeter } from "../domain/reply-meter.js"
import { fieldName } from "./envelope.js"
import type { Evidence } from "./evidence.js"
import * as Wording from "./wording.js"

export interface FailureRule {
  readonly name: string
  readonly when: (evidence: Evidence) => boolean
  readonly is: FailureTag
  /** Replaces the tag's usual advice. */
  readonly advice?: string | undefined
}

type Test = FailureRule["when"]

/** A limit that lifts later than this is a spent quota, not a pause. */
export const longestPauseMs = 10 * 60_000

const all =
  (...tests: ReadonlyArray<Test>): Test =>
  (evidence) =>
    tests.every((test) => test(evidence))
const either =
  (...tests: ReadonlyArray<Test>): Test =>
  (evidence) =>
    tests.some((test) => test(evidence))
const not =
  (test: Test): Test =>
  (evidence) =>
    !test(evidence)
const says =
  (pattern: RegExp): Test =>
  ({ words }) =>
    pattern.test(words)
const hasStatus =
  (...wanted: ReadonlyArray<number>): Test =>
  ({ status }) =>
    wanted.includes(status ?? 0)
const statusFrom =
  (lowest: number): Test =>
  ({ status = 0 }) =>
    status >= lowest
const transport =
  (...kinds: ReadonlyArray<ProviderFault["transport"]>): Test =>
  ({ fault }) =>
    kinds.includes(fault.transport)

/** Whatever its case and separators, and with or without "Error" or "Exception" after it. */
const hasCode = (...wanted: ReadonlyArray<string>): Test => {
  const names = new Set(wanted.map(fieldName))
  return ({ codes }) => codes.some((code) => names.has(fieldName(code).replace(/(error|exception)$/, "")))
}

const beforeReply: Test = ({ fault }) => fault.stage === "request"
const longWait: Test = ({ waitMs = 0 }) => waitMs > longestPauseMs
const shortWait: Test = ({ waitMs = Infinity }) => waitMs <= longestPauseMs
const liftsSoon = all(shortWait, ({ waitInBody }) => waitInBody)
const limited = either(hasStatus(429), says(Wording.aLimit))

/** "Limit 30000, Requested 31538": no amount of waiting lets this request through. */
const exceedsWholeWindow: Test = ({ words }) => {
  const [, limit, requested] = /limit:? (\d+), (?:used:? \d+, )?requested:? ~?(\d+)/.exec(words) ?? []
  return words.includes("token") && Number(requested) > Number(limit)
}

/** "Daily limit reached. Upgrade for more concurrency": the limit that was hit counts, not another that is mentioned. */
const longPeriodSpent: Test = ({ words }) =>
  words
    .split(/[.,] (?!\d)|[;!(\n。，；（]/)
    .some(
      (clause) => Wording.longPeriod.test(clause) && Wording.spent.test(clause) && !Wording.shortPeriod.test(clause),
    )

const spentPlanWindow: Test = ({ headers }) =>
  [...headers].some(
    ([name, value]) => /^anthropicratelimitunified(\d+[hd]\w*)?status$/.test(name) && value === "rejected",
  )

/** Alibaba words its per-minute token limit as a billing failure; only its code or its link tells them apart. */
const alibabaThrottle = all(
  either(says(/allocated quota exceeded|throttling (allocation|rate) quota/), ({ messages }) =>
    messages.some((message) => message.includes("#token-limit")),
  ),
  not(says(/\bfree\b|\b(hour|week|month)\b/)),
)

/**
 * llama-server's slots share one cache, and it fails them all when that is full. A proxy puts its own name in place of
 * the server's. A bare refusal, with no sign of either, is taken at its word as an overflow.
 */
const fillsSharedCache = all(
  says(/context size has been exceeded/),
  either(
    ({ fault }) => fault.stage === "stream",
    all(statusFrom(500), ({ headers }) => headers.has("server") || headers.has("via")),
  ),
)

export const sharedCacheFull = "shared-cache-full"
const sharedCacheAdvice = "Run fewer sessions at once, or give the server a larger --ctx-size or a smaller --parallel."
const certificateAdvice =
  "Check the provider's address. Behind a proxy with its own certificate, set NODE_EXTRA_CA_CERTS."
export const fewerToolsAdvice = "Turn off an MCP server, or deny some of its tools, so that fewer are offered."
export const endlessReply = "endless-reply"
const endlessAdvice = "Set an output limit for the model, or choose another model."
const notFoundAdvice = "Check the model's name and the provider's base URL."

// Four-digit codes are Zhipu's (11xx to 13xx) and MiniMax's (10xx, 20xx).
// oxfmt-ignore
export const failureRules: ReadonlyArray<FailureRule> = [
  // The connection failed, so the provider said nothing.
  { name: "bad-certificate", when: transport("certificate"), is: "InvalidRequest", advice: certificateAdvice },
  { name: "unreachable", when: transport("unreachable"), is: "NetworkError" },
  { name: "reset-before-reply", when: all(transport("reset"), beforeReply), is: "NetworkError" },
  { name: endlessReply, when: ({ fault }) => fault.code === ReplyMeter.endless.code, is: "IncompleteReply", advice: endlessAdvice },
  { name: "broken-stream", when: transport("reset", "silence", "truncated", "malformed"), is: "StreamInterrupted" },

  // Limits that are dressed as something else.
  { name: "no-allowance", when: says(/\blimit:? 0\b(?!\.\d)/), is: "QuotaExhausted" },
  { name: "larger-than-window", when: all(exceedsWholeWindow, not(says(Wording.longPeriod))), is: "ContextOverflow" },
  { name: "credit-held-in-flight", when: all(hasStatus(402), says(/in flight/)), is: "RateLimited" },
  { name: "membership-check-failed", when: says(/unable to verify your membership/), is: "ServerError" },
  { name: "payment-status", when: all(hasStatus(402), not(liftsSoon)), is: "QuotaExhausted" },
  { name: sharedCacheFull, when: fillsSharedCache, is: "Overloaded", advice: sharedCacheAdvice },
  { name: "allocation-throttle", when: all(alibabaThrottle, not(longWait)), is: "RateLimited" },

  // The model's own call could not be parsed or did not fit its schema. Another try samples another.
  { name: "call-unparsed", when: either(hasCode("tool_use_failed", "output_parse_failed"), says(/error parsing tool call|malformed function call/)), is: "IncompleteReply" },

  // The request itself cannot pass.
  { name: "too-many-tools", when: says(Wording.tooManyTools), is: "InvalidRequest", advice: fewerToolsAdvice },
  { name: "filter-code", when: hasCode("1301", "1026", "1027"), is: "ContentFiltered" },
  { name: "filter-wording", when: all(says(Wording.refusedContent), not(says(/no endpoints/))), is: "ContentFiltered" },
  { name: "context-code", when: hasCode("context_length_exceeded", "1261"), is: "ContextOverflow" },
  { name: "reply-limit", when: all(says(Wording.replyLimitTooHigh), not(says(/context|input|prompt/))), is: "InvalidRequest" },
  { name: "context-wording", when: all(says(Wording.contextTooLong), not(all(hasStatus(429), says(Wording.shortPeriod)))), is: "ContextOverflow" },

  // Which limit it is, and when it lifts.
  { name: "long-wait", when: all(limited, longWait), is: "QuotaExhausted" },
  { name: "plan-window-header", when: all(hasStatus(429), spentPlanWindow, not(shortWait)), is: "QuotaExhausted" },
  // Google's fixed daily window comes with a retry hint of seconds; only a rolling window's hint is true.
  { name: "fixed-daily-window", when: says(/per day per|per ?day.{0,40}limit: \d|metric.{0,120}per day/), is: "QuotaExhausted" },
  { name: "capacity-code", when: hasCode("model_capacity_exhausted", "1305", "1312"), is: "Overloaded" },
  { name: "lifts-soon", when: all(limited, liftsSoon, not(says(Wording.overloaded))), is: "RateLimited" },
  { name: "long-period", when: all(says(Wording.aLimit), says(Wording.longPeriod), either(not(says(Wording.shortPeriod)), longPeriodSpent)), is: "QuotaExhausted" },
  // A brief limit often comes with an offer to pay for a higher one, so it goes before the wording for money.
  { name: "short-period", when: all(limited, says(Wording.shortPeriod)), is: "RateLimited" },
  // Vertex names a per-minute quota by its metric alone.
  { name: "per-model-throughput", when: says(/(requests|tokens) per (project per )?base model/), is: "RateLimited" },
  { name: "quota-code", when: hasCode("1008", "1113", "1304", "1308", "1309", "1310", "1311", "2056"), is: "QuotaExhausted" },
  { name: "throttled-with-offer", when: says(/temporarily (rate )?limited|rate limit.{0,200}(to increase|to unlock|higher (tier|(rate )?limits))/), is: "RateLimited" },
  { name: "needs-money", when: says(Wording.needsMoney), is: "QuotaExhausted" },
  { name: "plan-spent", when: all(says(Wording.planSpent), not(all(hasStatus(429), shortWait))), is: "QuotaExhausted" },

  // Other named causes.
  { name: "credential-wording", when: says(Wording.badCredentials), is: "AuthFailed" },
  { name: "credential-code", when: hasCode("1004", "2049", "1110", "1111", "1112", "1121", "1220"), is: "AuthFailed" },
  { name: "overload-wording", when: says(Wording.overloaded), is: "Overloaded" },
  { name: "throttle-wording", when: says(Wording.throttled), is: "RateLimited" },
  { name: "throttle-code", when: hasCode("1002", "1039", "1041", "2045", "2062", "1302", "1303"), is: "RateLimited" },
  { name: "request-wording", when: says(Wording.badRequest), is: "InvalidRequest" },
  { name: "request-code", when: hasCode("2013", "1042", "1210", "1211", "1212", "1213", "1214"), is: "InvalidRequest" },
  { name: "trouble-wording", when: all(says(Wording.serverTrouble), not(hasStatus(401, 403))), is: "ServerError" },
  { name: "trouble-code", when: all(hasCode("1000", "1001", "1013", "1024", "1033", "1230", "1234"), not(hasStatus(401))), is: "ServerError" },

  // Generic codes.
  { name: "generic-limit", when: hasCode("rate_limit", "rate_limited", "rate_limit_exceeded", "too_many_requests", "throttling", "resource_exhausted"), is: "RateLimited" },
  { name: "generic-auth", when: hasCode("authentication", "permission", "permission_denied", "forbidden"), is: "AuthFailed" },
  { name: "too-large-status", when: hasStatus(413), is: "ContextOverflow" },
  // Gateways put this code on failures of every kind, so it yields to a status that says more.
  { name: "generic-request", when: all(hasCode("invalid_request", "invalid_argument", "bad_request", "validation"), not(hasStatus(401, 403, 404, 408, 429, 502, 503, 504, 529))), is: "InvalidRequest" },
  { name: "generic-unavailable", when: hasCode("service_unavailable", "unavailable"), is: "Overloaded" },
  { name: "generic-server", when: hasCode("server", "internal", "internal_server"), is: "ServerError" },

  // The status alone.
  { name: "limit-status", when: hasStatus(429), is: "RateLimited" },
  { name: "auth-status", when: hasStatus(401, 403, 407), is: "AuthFailed" },
  { name: "overload-status", when: hasStatus(498, 503, 529), is: "Overloaded" },
  { name: "not-found-status", when: hasStatus(404, 405, 501), is: "InvalidRequest", advice: notFoundAdvice },
  { name: "server-status", when: either(statusFrom(500), hasStatus(408, 409, 424, 425, 499)), is: "ServerError" },
  { name: "client-status", when: statusFrom(300), is: "InvalidRequest" },

  // An error inside a stream may have no status at all.
  { name: "generic-upstream", when: either(hasCode("api", "upstream"), says(Wording.invitesRetry)), is: "ServerError" },
]
