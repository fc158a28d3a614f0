/** A chat-completions server on loopback that refuses the requests that OpenAI would. */
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { Effect, Queue, Stream } from "effect"
import { chatCompletions } from "keelson/providers"

const fields = {
  request: [
    "model",
    "messages",
    "stream",
    "stream_options",
    "tools",
    "temperature",
    "top_p",
    "max_tokens",
    "max_completion_tokens",
  ],
  system: ["role", "content"],
  user: ["role", "content"],
  assistant: ["role", "content", "tool_calls"],
  tool: ["role", "content", "tool_call_id"],
  call: ["id", "type", "function"],
}

const check = (body, extensions) => {
  const demand = (holds, complaint) => {
    if (!holds) throw new Error(complaint)
  }
  const onlyKnown = (object, kind) => {
    for (const key of Object.keys(object))
      demand([...fields[kind], ...extensions].includes(key), `unknown field ${key}`)
  }
  onlyKnown(body, "request")
  demand(body.tools?.length !== 0, "tools is empty")
  demand(body.stream || !body.stream_options, "stream_options needs stream")
  const unanswered = new Set()
  for (const message of body.messages) {
    onlyKnown(message, message.role)
    if (message.role === "tool") demand(unanswered.delete(message.tool_call_id), "a result has no call")
    else demand(unanswered.size === 0, "a call has no result")
    if (message.role !== "user")
      demand(typeof message.content === "string" || message.tool_calls, "content is no string")
    if (typeof message.content === "string") demand(message.content.isWellFormed(), "lone surrogate")
    demand(message.tool_calls?.length !== 0, "tool_calls is empty")
    for (const call of message.tool_calls ?? []) {
      onlyKnown(call, "call")
      demand(call.id.length <= 40 && /^[\w-]{1,64}$/.test(call.function.name), "bad call id or name")
      JSON.parse(call.function.arguments)
      unanswered.add(call.id)
    }
  }
  demand(unanswered.size === 0, "a call has no result")
}

export const frames = (...data) =>
  data.map((frame) => `data: ${typeof frame === "string" ? frame : JSON.stringify(frame)}\n\n`).join("")
export const delta = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] })
export const ending = (reason = "stop") => [delta({}, reason), "[DONE]"]
export const sends =
  (...data) =>
  (response) =>
    response.end(frames(...data))

export const user = (text) => ({ role: "user", content: [{ type: "text", text }] })
export const ask = (request = {}) => ({ sessionID: "ses_1", system: "", messages: [user("hi")], tools: [], ...request })

/** `extensions` are the fields that a compatible server takes and OpenAI does not. */
export const fakeOpenAI = Effect.fnUntraced(function* (respond, { extensions = [], ...options } = {}) {
  const requests = []
  const arrivals = yield* Queue.unbounded()
  const hangUps = yield* Queue.unbounded()
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request))
    requests.push({ body, headers: request.headers, url: request.url, port: request.socket.remotePort })
    response.on("close", () => response.writableEnded || Queue.offerUnsafe(hangUps, undefined))
    try {
      check(body, extensions)
    } catch (error) {
      return response.writeHead(400).end(JSON.stringify({ error: { message: error.message } }))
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
  const model = chatCompletions({ modelID: "m", apiKey: "test-key", baseURL, ...options })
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
