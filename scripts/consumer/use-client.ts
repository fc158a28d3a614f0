import { connect } from "keelson/client"

const model = { providerID: "demo", modelID: "scripted" }
const outcome = {
  _tag: "Started",
  messageID: "msg_1",
  intent: "new_request",
  rule: "default",
  agent: "build",
  model,
  seq: 2,
}

// The server needs a later runtime than the client does, so a stand-in takes the prompt.
const client = connect({
  url: "http://127.0.0.1",
  fetch: async ({ pathname }) =>
    pathname.endsWith("/prompt_async") ? Response.json(outcome) : new Response(null, { status: 503 }),
})
const { status } = await client.submit("ses_1", { text: "hello", messageID: "msg_1" })
console.log(status.type)
await client.close()
