/** A chat-completions endpoint that gives scripted replies, one a request. */
import { onTestFinished } from "vitest"
import { makeWorld } from "./world.js"

const frame = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`
const stream = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } })

export const say = (content: string) => () => stream(`${frame({ content })}${frame({}, "stop")}data: [DONE]\n\n`)

export const cutAfter = (content: string) => () => stream(frame({ content }))

export const hang = () => stream(new ReadableStream({ start: (body) => body.enqueue(frame({ content: "Working" })) }))

export const call = (name: string, input: object) => () => {
  const tool_calls = [
    { index: 0, id: "call_1", type: "function", function: { name, arguments: JSON.stringify(input) } },
  ]
  return stream(`${frame({ tool_calls })}${frame({}, "tool_calls")}data: [DONE]\n\n`)
}

export const refuse = (status: number, code: string, message: string) => () =>
  Response.json({ error: { code, message } }, { status, headers: { "x-request-id": "req_42" } })

export const worldWith = (...replies: Array<() => Response>) => {
  const requests = []
  const first = Promise.withResolvers<void>()
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: async (request) => {
      requests.push(await request.json())
      first.resolve()
      return (replies[requests.length - 1] ?? refuse(400, "unscripted", "No reply is scripted"))()
    },
  })
  onTestFinished(() => void server.stop(true))
  const world = makeWorld()
  const fake = { options: { baseURL: `${server.url.origin}/v1` }, models: { one: {} } }
  world.write("keelson.json", JSON.stringify({ model: "fake/one", provider: { fake } }))
  return { ...world, requests, called: first.promise }
}
