/** `FakeProvider` behind the router, with replies whose items the test spells out. */
import { FakeProvider, respond } from "keelson/testing"
import { onTestFinished } from "vitest"

export const frame = (type: string, data: object) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`

export const events = (body: string) => respond((response) => response.end(body))

export const reply = (...items: Array<object>) =>
  events(
    items
      .map((item) => frame("response.output_item.added", { item }) + frame("response.output_item.done", { item }))
      .join("") + frame("response.completed", { response: { id: "resp_1", output: items } }),
  )

let calls = 0
export const edit = (path: string, old_text: string, new_text: string) => ({
  type: "function_call",
  id: `fc_${++calls}`,
  call_id: `call_${calls}`,
  name: "edit_file",
  arguments: JSON.stringify({ path, old_text, new_text }),
})

export const upstream = async (...steps) => {
  const { baseURL, requests, close } = await FakeProvider.start(steps, { models: ["m"] })
  onTestFinished(close)
  return { url: baseURL, requests, body: (index: number) => requests.at(index)!.raw }
}
