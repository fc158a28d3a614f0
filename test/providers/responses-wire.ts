/** The frames of the Responses protocol, and its client. */
import { openAIResponses } from "keelson/providers"
import { connect } from "./connect.js"

export const frames = (...data) =>
  data.map((frame) => `event: ${frame.type}\ndata: ${JSON.stringify(frame)}\n\n`).join("")
export const sends =
  (...data) =>
  (response) =>
    response.end(frames(...data))

export const message = (text, more = {}) => ({
  type: "message",
  id: "msg_1",
  role: "assistant",
  content: [{ type: "output_text", text, annotations: [] }],
  ...more,
})
export const reasoning = (id, ...summary) => ({
  type: "reasoning",
  id,
  summary: summary.map((text) => ({ type: "summary_text", text })),
  encrypted_content: `sealed-${id}`,
})
export const functionCall = (call_id, name, input) => ({
  type: "function_call",
  id: `fc_${call_id}`,
  call_id,
  name,
  arguments: JSON.stringify(input),
})
export const completed = (response = {}) => ({
  type: "response.completed",
  response: { status: "completed", error: null, output: [], ...response },
})

const deltasOf = (item) => [
  ...(item.summary ?? []).map(({ text }, summary_index) => ({
    type: "response.reasoning_summary_text.delta",
    summary_index,
    delta: text,
  })),
  ...(item.content ?? []).map((block) => ({
    type: `response.${block.type}.delta`,
    delta: block.text ?? block.refusal,
  })),
  ...(item.arguments ? [{ type: "response.function_call_arguments.delta", delta: item.arguments }] : []),
]

/** The frames in which OpenAI streams these items. */
export const streamed = (output, response = {}) => [
  { type: "response.created", response: { status: "in_progress", error: null, output: [] } },
  ...output.flatMap((item, output_index) =>
    [
      { type: "response.output_item.added", item: { type: item.type, call_id: item.call_id, name: item.name } },
      ...deltasOf(item),
      { type: "response.output_item.done", item },
    ].map((frame) => ({ ...frame, output_index })),
  ),
  completed({ output, ...response }),
]

export const fakeResponses = (write, options = {}) =>
  connect(openAIResponses, write, { vendor: "openai", modelID: "gpt-5", ...options })
