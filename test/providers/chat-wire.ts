/** The frames of chat completions, and its client. */
import { chatCompletions } from "keelson/providers"
import { expect } from "vitest"
import { connect } from "./connect.js"

export const frames = (...data) =>
  data.map((frame) => `data: ${typeof frame === "string" ? frame : JSON.stringify(frame)}\n\n`).join("")
export const delta = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] })
export const ending = (reason = "stop") => [delta({}, reason), "[DONE]"]
export const sends =
  (...data) =>
  (response) =>
    response.end(frames(...data))

/** OpenAI takes more than this, but compatible servers do not. */
const inspect = ({ raw }) => {
  for (const { role, content, tool_calls } of raw.messages) {
    if (role !== "user" && !tool_calls) expect(content).toBeTypeOf("string")
    if (role === "assistant" && !tool_calls) expect(content.trim()).not.toBe("")
    for (const call of tool_calls ?? []) expect(() => JSON.parse(call.function.arguments)).not.toThrow()
  }
}

export const fakeOpenAI = (write, options = {}) =>
  connect(chatCompletions, write, { vendor: "openai", inspect, modelID: "m", ...options })
