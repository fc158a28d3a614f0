/** A Responses endpoint on loopback that answers from a list and records what it is sent. */
import { onTestFinished } from "vitest"

export const frame = (type: string, data: object) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`

export const events = (body: string | ReadableStream) =>
  new Response(body, { headers: { "content-type": "text/event-stream" } })

export const reply = (...items: Array<object>) =>
  events(
    items
      .map((item) => frame("response.output_item.added", { item }) + frame("response.output_item.done", { item }))
      .join("") + frame("response.completed", { response: { id: "resp_1", output: items } }),
  )

export const say = (text: string) =>
  reply({ type: "message", role: "assistant", content: [{ type: "output_text", text }] })

let calls = 0
export const edit = (path: string, old_text: string, new_text: string) => ({
  type: "function_call",
  id: `fc_${++calls}`,
  call_id: `call_${calls}`,
  name: "edit_file",
  arguments: JSON.stringify({ path, old_text, new_text }),
})

export const upstream = (...answers: Array<Response>) => {
  const requests: Array<{ text: string; headers: Headers }> = []
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => {
      requests.push({ text: await request.text(), headers: request.headers })
      return answers.shift() ?? new Response("No answer is left", { status: 400 })
    },
  })
  onTestFinished(() => server.stop(true))
  return { url: `${server.url.origin}/v1`, requests, body: (index: number) => JSON.parse(requests.at(index)!.text) }
}
