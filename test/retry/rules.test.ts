import { assert, describe, it } from "@effect/vitest"
import { classify, error, reply } from "./faults.js"

const invalid = { type: "invalid_request_error" }
const limited = { type: "rate_limit_error" }
const googleQuota = (quotaId) =>
  error("You exceeded your current quota, please check your plan and billing details.", {
    status: "RESOURCE_EXHAUSTED",
    details: [{ violations: [{ quotaId }] }, { retryDelay: "12s" }],
  })

// oxfmt-ignore
const replies = {
  RateLimited: [
    ["a concurrency limit that mentions a monthly plan", 429, error("Concurrency limit reached. Your monthly plan allows 5.")],
    ["a list of limits", 429, error("Rate limit exceeded: 1000 per day, 60 per minute.")],
    ["a bare 429", 429, ""],
    ["a per-minute quota in billing words", 429, googleQuota("GenerateContentInputTokensPerModelPerMinute")],
    ["a rolling daily window that lifts soon", 429, error("Limit reached on requests per day (RPD). Please try again in 1m26.4s.")],
    ["a brief limit with an offer to pay", 429, error("Limit: 3 / min. Add a payment method to raise your rate limit.")],
    ["a shared upstream limit", 429, error("Provider returned error", { metadata: { raw: "qwen is temporarily rate-limited upstream. Add credits or your own key." } })],
    ["a Vertex throughput quota", 429, error("Quota exceeded for aiplatform.googleapis.com/online_prediction_requests_per_base_model.")],
    ["an Alibaba throttle", 429, { code: "Throttling.RateQuota", message: "Request quota exceeded." }],
    ["a Volcengine throttle", 429, error("The endpoint's limit was exceeded.", { code: "RateLimitExceeded.EndpointTPMExceeded" })],
    ["a concurrency limit in Chinese", 200, error("当前并发数过高，请降低并发")],
    ["advice to shorten the prompt on a per-minute limit", 429, error("Over 40,000 input tokens per minute. Reduce the length of the prompt.", invalid)],
    ["a quota with a short Retry-After", 429, "quota exceeded", { "retry-after": "4" }],
    ["credit held by other calls", 402, error("Credits are reserved by in-flight requests.")],
    ["a code in a header", 400, {}, { "x-amzn-errortype": "ThrottlingException:http://internal.example/" }],
  ],
  Overloaded: [
    ["a bare 529", 529, ""],
    ["a busy server behind a 429", 429, error("We are seeing high traffic right now.", { code: "queue_exceeded" })],
    ["no capacity, worded as exhaustion", 429, error("Try later", { status: "RESOURCE_EXHAUSTED", details: [{ reason: "MODEL_CAPACITY_EXHAUSTED" }] })],
    ["a model that is loading", 503, error("Loading model", { type: "unavailable_error" })],
    ["a busy system in Chinese", 200, error("系统繁忙，请稍后重试")],
    ["an event stream as the body", 400, 'event: error\ndata: {"error":{"type":"overloaded_error"}}\n\n'],
  ],
  ServerError: [
    ["a failed response", 200, { type: "response.failed", response: { instructions: "mind the rate limit", error: { code: "server_error" } } }],
    ["a status inside a choice", 200, { choices: [{ delta: { content: "quota exceeded" }, error: { code: 502, message: "Oops" } }] }],
    ["a native finish reason", 200, { choices: [{ finish_reason: "error", native_finish_reason: "network_error" }] }],
    ["a proxy's page", 524, "<!DOCTYPE html><title>A timeout occurred</title><p>Access denied? Check your daily limit.</p>"],
    ["a deadline in Go's words", 500, error("rpc failed: context deadline exceeded")],
    ["a timeout typed as a bad request", 408, error("Took a while", invalid)],
    ["an invitation to try again", 200, error("Something went wrong. Please try again.")],
  ],
  QuotaExhausted: [
    ["a daily limit that mentions concurrency", 429, error("You have reached your daily limit, upgrade for higher concurrency.")],
    ["a weekly limit that mentions a brief one", 429, error("Weekly quota exhausted (plan: 3 concurrent requests, 60 RPM).")],
    ["a monthly limit that mentions concurrency in Chinese", 429, error("本月额度已用完，升级套餐可提高并发")],
    ["a bare 402", 402, ""],
    ["a model outside the plan", 429, error("Your plan does not support this model")],
    ["a fixed daily window with a short hint", 429, googleQuota("GenerateRequestsPerDayPerProject")],
    ["a weekly limit with a gateway's short header", 429, error("Weekly limit reached", limited), { "retry-after": "30" }],
    ["a period in a code", 429, error("Sorry, you were rate limited.", { code: "user_weekly_rate_limited" })],
    ["a wait of over ten minutes", 429, error("Slow down", limited), { "retry-after": "601" }],
    ["a spent window in headers", 429, "", { "x-codex-primary-used-percent": "100", "x-codex-primary-reset-after-seconds": "7200" }],
    ["no allowance at all", 429, error("Quota exceeded for requests per minute, limit: 0. Please retry in 9s.")],
    ["a suspension for want of money", 429, error("Your account is suspended due to insufficient balance.", { type: "exceeded_current_quota_error" })],
    ["an overdue account", 403, error("The request failed.", { code: "AccountOverdueError" })],
    ["a gateway's budget", 401, error("ExceededBudget: user is over budget", { type: "auth_error" })],
    ["a spent token in Chinese", 401, error("该令牌额度已用尽")],
    ["a daily limit in Chinese", 429, error("已达到今日调用上限")],
    ["a numbered code alone", 200, { base_resp: { status_code: 2056, status_msg: "" } }],
  ],
  AuthFailed: [
    ["a bare 401", 401, ""],
    ["a bad key behind a 400", 400, { code: "Client specified an invalid argument", error: "Incorrect API key provided." }],
    ["a bad key behind a 500", 500, error("upstream said: {'error': {'message': 'invalid x-api-key', 'param': None}}")],
    ["a disabled organization", 400, error("This organization has been disabled.", invalid)],
    ["a region that is not served", 400, error("User location is not supported for the API use.")],
    ["an expired token in Chinese", 200, error("令牌已过期")],
  ],
  InvalidRequest: [
    ["a bare 400", 400, ""],
    ["an image that cannot be fetched", 400, error("Timeout while downloading the image")],
    ["concurrency that is not a limit", 400, error("Rejected due to tool use concurrency issues")],
    ["an unknown model behind a 500", 500, { error: "model 'nope' not found" }],
    ["a parameter named like a fault", 400, error("Unknown parameter: 'timeout'.", invalid)],
    ["a reply limit that is too high", 400, error("max_tokens: 90000 > 64000, the most output tokens allowed", invalid)],
    ["a name that is too long", 400, error("Function name exceeds maximum length 64", invalid)],
    ["an echoed prompt that reads like a limit", 422, { detail: [{ msg: "Should be a string", input: "my weekly quota is exhausted" }] }],
    ["a gateway's 500 around a 400", 500, error('Error code: 400 - {"error":{"message":"bad shape"}}')],
  ],
  ContentFiltered: [
    ["a refusal by finish reason", 200, { error: { code: "content_filter" } }],
    ["a blocked prompt", 200, { promptFeedback: { blockReason: "SAFETY" } }],
    ["moderation behind a 403", 403, error("Your input was flagged for violence")],
    ["a Volcengine code", 400, error("The request failed.", { code: "InputTextSensitiveContentDetected" })],
    ["sensitive words in Chinese", 500, error("输入包含敏感词")],
  ],
  ContextOverflow: [
    ["a bare 413", 413, "<html><h1>Nope</h1></html>"],
    ["advice to send less", 400, error("The model takes 32768 at most. Reduce the input token count.")],
    ["a long prompt", 400, error("prompt is too long: 210000 tokens > 200000 maximum", invalid)],
    ["a long input", 400, { message: "Input is too long for requested model." }],
    ["a token count over the limit", 400, error("Your request exceeded model token limit: 131072", invalid)],
    ["a count under a generic numbered code", 400, error("tokens sent are more than the max allowed", { code: "1210" })],
    ["a local model's context", 200, { error: "The number of tokens to keep is greater than the context length" }],
    ["a request larger than a whole window", 429, error("On tokens per min (TPM): Limit 8000, Requested 9100.", limited)],
    ["JSON in a string in an array", 500, [error(JSON.stringify(error("no", { code: "context_length_exceeded" })))]],
    ["a long input in Chinese", 400, error("输入长度超过模型限制")],
  ],
  UnknownFailure: [["words that name nothing", 200, error("The moon is in the wrong phase")]],
}

for (const [tag, rows] of Object.entries(replies)) {
  describe(tag, () => {
    it.each(rows)("%s", (_, status, body, headers) => {
      const failure = classify(reply(status, body, headers))
      assert.strictEqual(failure._tag, tag, `by the rule ${failure.rule}`)
    })
  })
}

it.each([
  ["unreachable", "request", "NetworkError"],
  ["reset", "request", "NetworkError"],
  ["reset", "stream", "StreamInterrupted"],
  ["silence", "request", "StreamInterrupted"],
  ["truncated", "stream", "StreamInterrupted"],
  ["malformed", "stream", "StreamInterrupted"],
  ["certificate", "request", "InvalidRequest"],
])("a transport fault (%s, at the %s) is %s", (transport, stage, tag) => {
  assert.strictEqual(classify({ stage, transport })._tag, tag)
})

it("a host's rules come before the built-in ones", () => {
  const rules = [{ name: "warming", when: ({ words }) => words.includes("warming up"), is: "Overloaded" }]
  assert.include(classify(reply(403, error("Warming up")), { rules }), { _tag: "Overloaded", rule: "warming" })
})
