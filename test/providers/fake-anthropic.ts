/** A Messages server on loopback that refuses the requests that Anthropic would. */
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { Effect, Stream } from "effect"
import { anthropicMessages } from "keelson/providers"
import { ask } from "./fake-openai.js"

const fields = {
  request: "model max_tokens messages system stream tools tool_choice temperature top_p thinking output_config",
  tool: "name description input_schema cache_control",
  text: "type text cache_control",
  image: "type source cache_control",
  document: "type source title cache_control",
  thinking: "type thinking signature",
  redacted_thinking: "type data",
  tool_use: "type id name input cache_control",
  tool_result: "type tool_use_id content is_error cache_control",
}

const demand = (holds, complaint) => {
  if (!holds) throw new Error(complaint)
}
const onlyKnown = (object, kind) => {
  for (const key of Object.keys(object)) demand(fields[kind]?.split(" ").includes(key), `unknown field ${kind}.${key}`)
}
const thinks = (block) => block.type.endsWith("thinking")
const ofType = (message, type) => message?.content.filter((block) => block.type === type) ?? []

const checkBlock = (block) => {
  onlyKnown(block, block.type)
  if (block.type === "text") demand(block.text.trim() && block.text.isWellFormed(), "text must not be blank")
  if (block.type === "thinking")
    demand(block.signature === `signed:${block.thinking}`, "Invalid `signature` in `thinking` block")
  if (block.type === "tool_use") demand(/^[\w-]+$/.test(block.id) && /^[\w-]{1,64}$/.test(block.name), "bad id or name")
  if (block.source?.type === "base64") {
    demand(/^(image\/(png|jpeg|gif|webp)|application\/pdf)$/.test(block.source.media_type), "bad media type")
  }
  if (block.is_error) demand(block.content.length > 0, "an error needs content")
  block.content?.forEach(checkBlock)
}

const checkTurns = ({ messages, tools }) => {
  const ids = messages.flatMap((message) => ofType(message, "tool_use").map(({ id }) => id))
  demand(new Set(ids).size === ids.length, "tool_use ids must be unique")
  demand(ids.length === 0 || tools?.length, "tool_use blocks need tools")
  demand(messages.at(-1)?.role === "user", "the last turn must be a user's")
  for (const [index, message] of messages.entries()) {
    const { role, content } = message
    demand(role === (index % 2 ? "assistant" : "user") && content.length > 0, "turns must alternate and have content")
    content.forEach(checkBlock)
    demand(!content.some(thinks) || (thinks(content[0]) && !thinks(content.at(-1))), "thinking must come first")
    const asked = ofType(messages[index - 1], "tool_use").map(({ id }) => id)
    demand(ofType(message, "tool_result").length === asked.length, "calls and results must pair")
    demand(
      asked.every((id, at) => content[at].tool_use_id === id),
      "results must come first",
    )
  }
}

const check = (body, { url, headers }) => {
  demand(url === "/v1/messages" && headers["anthropic-version"] && headers["x-api-key"], "bad path or headers")
  onlyKnown(body, "request")
  demand(body.max_tokens > 0, "max_tokens is required")
  demand(!("temperature" in body && "top_p" in body) && !(body.temperature > 1), "bad sampling")
  demand(body.tools || !body.tool_choice, "tool_choice needs tools")
  demand(JSON.stringify(body).split('"cache_control"').length <= 5, "at most 4 breakpoints")
  body.system?.forEach(checkBlock)
  for (const tool of body.tools ?? []) onlyKnown(tool, "tool")
  checkTurns(body)
  if (body.thinking?.type !== "enabled") return
  demand(body.thinking.budget_tokens >= 1024 && body.thinking.budget_tokens < body.max_tokens, "bad budget")
  demand(!("temperature" in body), "thinking allows no temperature")
  const start = body.messages.findLastIndex((turn) => turn.role === "user" && ofType(turn, "tool_result").length === 0)
  demand(!body.messages[start + 1] || thinks(body.messages[start + 1].content[0]), "a tool loop must open by thinking")
}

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
  { type: "signature_delta", signature: `signed:${thinking}` },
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

export const fakeAnthropic = Effect.fnUntraced(function* (respond = sends(...streamed([says("ok")])), options = {}) {
  const requests = []
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request))
    requests.push({ body, headers: request.headers })
    try {
      check(body, request)
    } catch ({ message }) {
      const refusal = { type: "error", error: { type: "invalid_request_error", message } }
      return response.writeHead(400).end(JSON.stringify(refusal))
    }
    respond(response.setHeader("content-type", "text/event-stream"))
  })
  yield* Effect.acquireRelease(
    Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening")),
    () => Effect.sync(() => (server.closeAllConnections(), server.close())),
  )
  const baseURL = `http://127.0.0.1:${server.address().port}`
  const model = anthropicMessages({ modelID: "claude", apiKey: "test-key", baseURL, ...options })
  const events = (request) => Stream.runCollect(model.stream(ask(request)))
  return {
    baseURL,
    model,
    requests,
    events,
    fault: (request) => Effect.flip(events(request)),
    sent: (request) => Effect.map(events(request), () => requests.at(-1).body),
  }
})
