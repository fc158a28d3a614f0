/** The frames of the Messages protocol, and its client. */
import { anthropicMessages } from "keelson/providers"
import { expect } from "vitest"
import { signThinking } from "../../packages/testing/src/http/vendors/claude.js"
import { connect } from "./connect.js"

export const sign = (thought) => signThinking({ model: "claude" }, thought)

export const sends =
  (...data) =>
  (response) =>
    response.end(data.map((frame) => `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`).join(""))

export const says = (text) => [
  { type: "text", text: "" },
  { type: "text_delta", text },
]
export const thought = (thinking) => [
  { type: "thinking", thinking: "", signature: "" },
  { type: "thinking_delta", thinking },
  { type: "signature_delta", signature: sign(thinking) },
]
export const uses = (id, name, ...pieces) => [
  { type: "tool_use", id, name, input: {} },
  ...pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
]

/** The frames in which Anthropic streams these blocks, each a start and its deltas. */
export const streamed = (blocks, stop_reason = "end_turn") => [
  {
    type: "message_start",
    message: {
      usage: { input_tokens: 10, cache_read_input_tokens: 200, cache_creation_input_tokens: 30, output_tokens: 1 },
    },
  },
  { type: "ping" },
  ...blocks.flatMap(([content_block, ...deltas], index) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ]),
  { type: "message_delta", delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 7 } },
  { type: "message_stop" },
]

/** Anthropic joins turns of one role, but other hosts of Claude do not. */
const inspect = ({ path, headers, raw: { messages } }) => {
  expect([path, headers["x-api-key"]]).toEqual(["/v1/messages", expect.any(String)])
  expect(messages.map(({ role }) => role).join(" ")).toMatch(/^user( assistant user)*$/)
}

export const fakeAnthropic = (write = sends(...streamed([says("ok")])), options = {}) =>
  connect(anthropicMessages, write, { vendor: "anthropic", inspect, modelID: "claude", ...options })
