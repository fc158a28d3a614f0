/** A Responses server on loopback that stores nothing, and refuses the requests that OpenAI would. */
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { Effect, Queue, Stream } from "effect"
import { openAIResponses } from "keelson/providers"
import { ask } from "./fake-openai.js"

const fields = {
  request:
    "model input instructions stream store include reasoning tools temperature top_p prompt_cache_key max_output_tokens",
  function: "type name description parameters strict",
  message: "type role content id status phase",
  reasoning: "type id summary encrypted_content",
  function_call: "type id call_id name arguments",
  function_call_output: "type call_id output",
  input_text: "type text",
  input_image: "type image_url detail",
  input_file: "type filename file_data",
  output_text: "type text annotations",
}

const demand = (holds, complaint) => {
  if (!holds) throw new Error(complaint)
}
const onlyKnown = (object, kind = object.type) => {
  for (const key of Object.keys(object)) demand(fields[kind]?.split(" ").includes(key), `unknown field ${kind}.${key}`)
}
const checkContent = (content, prefix) => {
  if (typeof content === "string") return demand(content.isWellFormed(), "lone surrogate")
  for (const block of content) {
    onlyKnown(block)
    demand(block.type.startsWith(prefix), `${block.type} is not allowed here`)
    demand(block.text?.isWellFormed() ?? true, "lone surrogate")
  }
}

const checkInput = (input) => {
  const called = new Set()
  const unanswered = new Set()
  for (const [index, item] of input.entries()) {
    onlyKnown(item)
    if (item.type === "reasoning") {
      const next = input[index + 1]
      demand(item.encrypted_content, `Item with id '${item.id}' not found`)
      demand(item.id?.startsWith("rs") && Array.isArray(item.summary), "reasoning needs an id and a summary")
      demand(next?.id && next.role !== "user", "reasoning was provided without its required following item")
    } else if (item.type === "message") {
      checkContent(item.content, item.role === "assistant" ? "output_" : "input_")
      demand(item.id?.startsWith("msg") ?? true, "a message's id must begin with msg")
    } else if (item.type === "function_call") {
      demand(item.id?.startsWith("fc") ?? true, "a call's id must begin with fc")
      demand(/^.{1,64}$/.test(item.call_id) && /^[\w-]{1,64}$/.test(item.name), "bad call id or name")
      demand(!called.has(item.call_id), "duplicate call id")
      called.add(item.call_id)
      unanswered.add(item.call_id)
    } else {
      demand(unanswered.delete(item.call_id), "a result has no call")
      checkContent(item.output, "input_")
    }
  }
  demand(unanswered.size === 0, "a call has no result")
}

const check = (body) => {
  onlyKnown(body, "request")
  if (/^(gpt-5|o\d)/.test(body.model)) {
    demand(body.reasoning?.effort === "none" || !("temperature" in body || "top_p" in body), "unsupported sampling")
  } else demand(!body.include && !body.reasoning, "Encrypted content is not supported with this model.")
  demand((body.prompt_cache_key ?? "").length <= 64, "prompt_cache_key is too long")
  for (const tool of body.tools ?? []) onlyKnown(tool)
  demand(body.input.length > 0, "input is empty")
  checkInput(body.input)
}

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

export const fakeResponses = Effect.fnUntraced(function* (respond, options = {}) {
  const requests = []
  const arrivals = yield* Queue.unbounded()
  const hangUps = yield* Queue.unbounded()
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request))
    requests.push({ body, headers: request.headers, url: request.url, port: request.socket.remotePort })
    response.on("close", () => response.writableEnded || Queue.offerUnsafe(hangUps, undefined))
    try {
      check(body)
    } catch (error) {
      const refusal = { error: { type: "invalid_request_error", message: error.message } }
      return response.writeHead(400).end(JSON.stringify(refusal))
    }
    response.setHeader("content-type", "text/event-stream")
    respond(response)
    Queue.offerUnsafe(arrivals, response)
  })
  yield* Effect.acquireRelease(
    Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening")),
    () => Effect.sync(() => (server.closeAllConnections(), server.close())),
  )
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`
  const model = openAIResponses({ modelID: "gpt-5", apiKey: "test-key", baseURL, ...options })
  const events = (request) => Stream.runCollect(model.stream(ask(request)))
  return {
    baseURL,
    model,
    requests,
    events,
    fault: (request) => Effect.flip(events(request)),
    arrival: Queue.take(arrivals),
    hangUp: Queue.take(hangUps),
  }
})
