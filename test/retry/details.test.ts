import { assert, describe, it } from "@effect/vitest"
import { Schema } from "effect"
import { Failure } from "keelson/protocol"
import { classify, error, now, reply } from "./faults.js"

describe("a stated wait", () => {
  // oxfmt-ignore
  it.each([
    ["in seconds", "", { "retry-after": "7" }, 7_000],
    ["in milliseconds, over the rounded header", "", { "retry-after-ms": "250", "retry-after": "1" }, 250],
    ["as a date", "", { "retry-after": "Tue, 01 Jan 2030 12:00:20 GMT" }, 20_000],
    ["by the server's clock", "", { "x-ratelimit-reset": "2020-05-05T00:00:09Z", date: "Tue, 05 May 2020 00:00:00 GMT" }, 9_000],
    ["for the spent window only", "", { "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6s", "x-ratelimit-remaining-requests": "9", "x-ratelimit-reset-requests": "5h" }, 6_000],
    ["for the nearest window when none is marked", "", { "x-ratelimit-reset-tokens": "40", "x-ratelimit-reset-requests": "5h" }, 40_000],
    ["in headers that a gateway passes on", error("no", { metadata: { headers: { "X-RateLimit-Reset": String(now + 3_000) } } }), {}, 3_000],
    ["in a field", error("no", { retry_after_seconds: 11 }), {}, 11_000],
    ["in English", error("Please try again in 2m3.5s."), {}, 123_500],
    ["in English milliseconds", error("Please try again in 340ms."), {}, 340],
    ["in several units", error("Resets in 2 hours and 5 minutes"), {}, 7_500_000],
    ["in Chinese", error("请 30 秒后重试"), {}, 30_000],
    ["as a time in China", error("限额将在 2030-01-01 21:00:00 重置"), {}, 3_600_000],
    ["twice, taking the longer", error("Retry after 9 seconds"), { "retry-after": "2" }, 9_000],
    ["as nonsense", "", { "retry-after": "soon" }, undefined],
    ["as a negative number", "", { "retry-after": "-5" }, undefined],
    ["in the past", error("Retry after 2020-01-01 00:00:00 UTC"), {}, undefined],
  ])("%s", (_, body, headers, wait) => {
    assert.strictEqual(classify(reply(429, body, headers)).retryAfterMs, wait)
  })

  it("gives a quota its reset time, unless it is a short hint on a long limit", () => {
    assert.strictEqual(classify(reply(429, error("Weekly limit. It resets in 3 days."))).resetAt, now + 3 * 86_400_000)
    assert.notProperty(classify(reply(429, error("Weekly limit."), { "retry-after": "30" })), "resetAt")
  })
})

describe("a failure", () => {
  it("keeps what was reported, and nothing else", () => {
    const body = error("It broke.", { code: "shard_lost", type: "server_error" })
    const headers = { "x-request-id": "req_7", "x-should-retry": "false", "set-cookie": "sid=1" }
    assert.deepStrictEqual(classify(reply(500, body, headers)), {
      _tag: "ServerError",
      message: "It broke.",
      stage: "response",
      rule: "generic-server",
      status: 500,
      code: "shard_lost",
      detailCode: "server_error",
      requestID: "req_7",
      retryHint: false,
    })
  })

  it("is undiagnosed when there was only a message", () => {
    assert.isTrue(classify(reply(200, error("Hmm"))).undiagnosed)
    assert.isUndefined(classify(reply(200, error("Hmm", { code: "odd" }))).undiagnosed)
  })

  it.each([400, 401, 402])("that stops the run says what to do (%i)", (status) => {
    assert.isNotEmpty(classify(reply(status, "")).advice)
  })

  it.each([
    ["a page", "<html><title>Bad gateway</title><script>track()</script></html>", "Bad gateway"],
    ["a nested payload", error('Upstream: {"error":{"message":"No such tool"},"debug":"x"}'), "Upstream: No such tool"],
    ["a payload that was cut", '{"error":{"message":"No such tool","trace":"ab', "No such tool"],
    ["an echoed request", error('Bad role. Received messages=[{"role":"x","content":"my diary"}]'), "Bad role."],
    ["a long quotation", error(`Cannot parse '${"my diary ".repeat(30)}' here`), "Cannot parse '…' here"],
    ["control characters", error("one\n\u0007two"), "one two"],
    ["an empty body", undefined, "The provider answered with status 400 and no explanation."],
  ])("reads as plain words, given %s", (_, body, message) => {
    assert.strictEqual(classify(reply(400, body)).message, message)
  })

  it("holds no secret in any field", () => {
    const secret = "plain-looking-value"
    const body = error(`${"x".repeat(585)} ${secret}`, { code: secret, type: `${secret}.2` })
    const failure = classify(reply(401, body, { "x-request-id": secret, "cf-ray": secret }), { secrets: [secret] })
    assert.notInclude(JSON.stringify(failure), "plain-")
  })

  it("stays small and valid, whatever the body", () => {
    const cycle = { message: "again" }
    cycle.error = cycle
    const huge = ["a", '{"a":', "[", "<title ", "data:\n", "retry in 1", "'", "1 ", "limit "].map((text) =>
      text.repeat(500_000),
    )
    for (const body of [cycle, null, 5, Array.from({ length: 100_000 }, () => error("x")), ...huge]) {
      const failure = classify(reply(500, body))
      assert.isTrue(Schema.is(Failure)(failure))
      assert.isBelow(JSON.stringify(failure).length, 1_500)
    }
  })
})
