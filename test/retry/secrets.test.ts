import { assert, it } from "@effect/vitest"
import { makeSecrets } from "../../packages/engine/src/domain/secrets.js"

const value = 'open/sesame "now"+1'
const secrets = makeSecrets([value, "short", "prefix-only", "prefix-only-and-more"])

it("hides configured values and leaves the rest of a tool's output alone", () => {
  const lookalike = `sk-${"a1".repeat(12)}`
  assert.strictEqual(
    secrets.hide(`${value} short prefix-only-and-more ${lookalike}`),
    `[redacted] short [redacted] ${lookalike}`,
  )
})

it.each([encodeURIComponent(value), JSON.stringify(value).slice(1, -1), btoa(value)])(
  "screens the encoded form %s",
  (form) => {
    assert.strictEqual(secrets.screen(`got ${form} here`), "got [redacted] here")
  },
)

it.each(["a:", "ab:", "abc:"])("screens a value inside longer base64, after %s", (user) => {
  assert.include(secrets.screen(btoa(`${user}${value}!`)), "[redacted]")
})

it.each([
  "Authorization: Bearer HIDDEN123456",
  "sent Basic SElEHIDDEN==",
  "Cookie: theme=dark; sid=HIDDEN",
  '{"set-cookie":"sid=HIDDEN"}',
  "https://me:HIDDEN@example.com/v1",
  "GET /v1?alt=sse&key=HIDDEN",
  '{"api_key": "HIDDENHIDDEN"}',
  "API key provided: my-HIDDEN-0123456789",
  "saw sk-proj-HIDDEN0123456789",
  "saw eyJhbGciOiJub25lIn0.HIDDEN.sig",
  "-----BEGIN PRIVATE KEY-----\nHIDDEN",
])("screens by look: %s", (text) => {
  assert.notInclude(secrets.screen(text), "HIDDEN")
})

it.each([
  "Use Bearer authentication.",
  "invalid_api_key for request req_0123456789abcdef",
  "max_tokens: 100000000 is over the token limit",
  "See https://example.com/docs?page=2 or write to help@example.com about task-0123456789abcdef",
])("leaves ordinary text: %s", (text) => {
  assert.strictEqual(secrets.screen(text), text)
})
