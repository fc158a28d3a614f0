/**
 * A model that knows which node calls it, by the key. A prompt's first word says what it does:
 * `work` logs a side effect, `ask` needs permission, `hold` stops after one delta, `block-NODE` never ends its tool there.
 */
const frame = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`

const textOf = ({ content }) => (Array.isArray(content) ? content.map(({ text }) => text).join("") : (content ?? ""))
const promptIn = (message) =>
  message.role === "user" ? /\b(work|ask|hold|block-\w)_\d+/.exec(textOf(message))?.[0] : undefined

const commandFor = (prompt, node) => {
  const effect = `echo ${prompt} >> effects.log`
  if (prompt.startsWith("work")) return `${effect}; sleep 0.05`
  if (prompt.startsWith("ask")) return `touch asked; ${effect}`
  if (prompt.startsWith(`block-${node}`)) return `${effect}; sleep 100 & echo $! > ${prompt}.pid; wait`
  return undefined
}

export const keyOf = (node) => `fake-key-0123456789-${node}`

export const startModel = () => {
  const calls = []
  async function* reply({ prompt, node, released }, hasResult) {
    const command = hasResult ? undefined : commandFor(prompt, node)
    if (command) {
      const call = { name: "bash", arguments: JSON.stringify({ command, description: "A side effect" }) }
      yield frame({ tool_calls: [{ index: 0, id: `call_${crypto.randomUUID()}`, type: "function", function: call }] })
    } else {
      yield frame({ content: "re: " })
      if (prompt.startsWith("hold") && !open.has(prompt)) await released
      yield frame({ content: `${prompt} by ${node}` })
    }
    yield `${frame({}, command ? "tool_calls" : "stop")}data: [DONE]\n\n`
  }
  const open = new Set()
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: async (request) => {
      const { messages } = await request.json()
      const at = messages.findLastIndex(promptIn)
      const { promise: released, resolve: release } = Promise.withResolvers()
      const call = {
        prompt: promptIn(messages[at]),
        node: request.headers.get("authorization").at(-1),
        released,
        release,
      }
      calls.push(call)
      const hasResult = messages.slice(at).some(({ role }) => role === "tool")
      return new Response(reply(call, hasResult), { headers: { "content-type": "text/event-stream" } })
    },
  })
  const callsFor = (prompt) => calls.filter((call) => call.prompt === prompt)
  return {
    baseURL: `${server.url.origin}/v1`,
    /** The node behind each call for this prompt, in order. */
    callers: (prompt) => callsFor(prompt).map(({ node }) => node),
    /** Lets the prompt's replies finish, now and from now on. */
    release: (prompt) => {
      open.add(prompt)
      for (const call of callsFor(prompt)) call.release()
    },
    stop: () => server.stop(true),
  }
}
