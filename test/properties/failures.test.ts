/** Reading a provider's error: its cause, and how long it asks us to wait. */
import { expect } from "vitest"
import { Schema } from "effect"
import { Failure } from "keelson/protocol"
import { classify, error, now, reply } from "../retry/faults.js"
import { awkward, integer, jsonOf, listOf, oneOf, property, textOf } from "./property.js"

const words = textOf([...awkward, "rate limit ", "try again in ", "1e999", "-5", "9", "s", "<html>", "data:", "429"])
const fields = oneOf("error", "message", "code", "type", "retry_after", "resets_at", "details", "__proto__", "toString")

property(
  "any body and headers give a failure that can be stored and shown",
  { status: oneOf(200, 400, 429, 500), body: jsonOf(3, words, fields), header: words },
  ({ status, body, header }) => {
    const failure = classify(reply(status, body, { "retry-after": header, "x-ratelimit-reset": header, date: header }))
    expect(Schema.is(Failure)(failure)).toBe(true)
    expect(failure.message).toMatch(/^\P{Cc}{1,600}$/u)
    expect(failure.retryAfterMs ?? 0).toBeGreaterThanOrEqual(0)
    expect(failure.resetAt ?? now).toBeGreaterThanOrEqual(now)
  },
)

const gateways = [
  (body) => error(JSON.stringify(body)),
  (body) => error("Provider returned error", { metadata: { raw: JSON.stringify(body) } }),
  (body) => error(`Upstream said: ${JSON.stringify(body)}`),
  (body) => [body],
]
const causes = [
  ["Your credit balance is too low", "QuotaExhausted"],
  ["Incorrect API key provided", "AuthFailed"],
  ["The prompt is too long", "ContextOverflow"],
  ["The engine is overloaded", "Overloaded"],
]

property(
  "a cause is found through any gateways",
  { cause: oneOf(...causes), route: listOf(oneOf(...gateways), 3), status: oneOf(200, 400, 500) },
  ({ cause: [message, tag], route, status }) => {
    const body = route.reduce((inner, wrap) => wrap(inner), error(message))
    expect(classify(reply(status, body))._tag).toBe(tag)
  },
)

const statements = [
  (seconds) => reply(429, "", { "retry-after": `${seconds}` }),
  (seconds) => reply(429, "", { "retry-after-ms": `${seconds * 1000}` }),
  (seconds) => reply(429, "", { "retry-after": new Date(now + seconds * 1000).toUTCString() }),
  (seconds) => reply(429, error(`Please try again in ${Math.floor(seconds / 60)}m${seconds % 60}s.`)),
  (seconds) => reply(429, error(`Retry after ${seconds} seconds.`)),
  (seconds) => reply(429, error("Wait", { details: [{ retryDelay: `${seconds}s` }] })),
  (seconds) => reply(429, error("Wait", { resets_at: now / 1000 + seconds })),
]

property(
  "a stated wait is read exactly, and over ten minutes is a spent quota",
  { seconds: integer(1, 5000), state: oneOf(...statements) },
  ({ seconds, state }) =>
    expect(classify(state(seconds))).toMatchObject({
      _tag: seconds > 600 ? "QuotaExhausted" : "RateLimited",
      retryAfterMs: seconds * 1000,
    }),
)
