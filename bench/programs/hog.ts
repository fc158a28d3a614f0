/** One greedy turn, with its own model and subscriber, away from the process that times the other sessions. */
import { storedText, Api } from "../harness/api.js"
import { range } from "../harness/numbers.js"
import { programInput } from "../harness/program.js"
import { check } from "../harness/wait.js"

export interface Hog {
  url: string
  /** Where the server expects this turn's model. */
  port: number
  promptBytes: number
  deltas: number
}

const { url, port, promptBytes, deltas } = programInput<Hog>()
const prompt = "".padEnd(promptBytes, "Here is one more line of a very long log. ")
const words = range(deltas).map((index) => `w${index},`)
const frame = (delta: object, finish_reason: string | null): string =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`
// Encoded beforehand, so that only the server's reading sets the pace.
const frames = Buffer.from(
  `${words.map((content) => frame({ content }, null)).join("")}${frame({}, "stop")}data: [DONE]\n\n`,
)

const requests: string[] = []
Bun.serve({
  hostname: "127.0.0.1",
  port,
  async fetch(request) {
    requests.push(await request.text())
    return new Response(frames, { headers: { "content-type": "text/event-stream" } })
  },
})

const api = new Api(url)
const events = await fetch(`${url}/event`)
// The server may cut off a subscriber that an event of this size overwhelms.
events.body?.pipeTo(new WritableStream()).catch(() => {})
const { status, body } = await api.prompt(await api.createSession(), prompt, {
  model: { providerID: "hog", modelID: "main" },
})
check(
  status === 200 && storedText(body) === words.join(""),
  `the greedy turn gave ${status} ${JSON.stringify(body).slice(0, 300)}`,
)
check(requests.length === 1 && requests[0]?.includes(prompt.trim()), "the model was not sent the whole prompt once")
console.log("{}")
process.exit()
