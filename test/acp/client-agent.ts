/** A small ACP agent on stdio, written without the SDK. Its arguments name the faults that it has. */
import { existsSync, writeFileSync } from "node:fs"
import { createInterface } from "node:readline"

const has = (fault) => process.argv.includes(`--${fault}`)
const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }))
const update = (sessionId, change) => send({ method: "session/update", params: { sessionId, update: change } })
const say = (id, text) => update(id, { sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
const loaded = new Set()
let waiting
const known = (isKnown) => {
  if (!isKnown) throw { code: -32002, message: "No such session", data: { hint: "list them" } }
}
const close = ({ sessionId }) => (known(loaded.has(sessionId)), {})

const ask = async (sessionId) => {
  const options = ["allow_always", "reject_once", "allow_once"].map((kind, n) => ({
    kind,
    name: "?",
    optionId: `${n}`,
  }))
  send({
    id: "ask",
    method: "session/request_permission",
    params: { sessionId, toolCall: { toolCallId: "t" }, options },
  })
  const { optionId } = await new Promise<{ optionId }>((resolve) => (waiting = resolve))
  if (optionId === "1" && !has("ignores-denial")) return "cancelled"
  update(sessionId, { sessionUpdate: "tool_call_update", toolCallId: "t", status: "completed" })
  say(sessionId, options[optionId].kind)
  return "end_turn"
}

const turn = async (sessionId, text) => {
  if (text.includes("permission") && !has("never-asks")) return ask(sessionId)
  if (has("hides-failure"))
    update(sessionId, {
      sessionUpdate: "session_info_update",
      _meta: { codex: { threadStatus: { type: "systemError" } } },
    })
  say(sessionId, `heard ${text}`)
  if (!text.includes("Count")) return "end_turn"
  await new Promise((resolve) => (waiting = resolve))
  return has("ignores-cancel") ? "end_turn" : "cancelled"
}

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new": () => (loaded.add("s1"), { sessionId: "s1" }),
  "session/load": ({ sessionId }) => {
    known(sessionId === "s1")
    loaded.add(sessionId)
    say(sessionId, "history")
    return {}
  },
  "session/prompt": async ({ sessionId, prompt }) => {
    known(loaded.has(sessionId) || has("knows-all"))
    return { stopReason: await turn(sessionId, prompt[0].text) }
  },
  [has("old") ? "session/stop" : "session/close"]: close,
}

console.log("a banner that is not JSON")
if (has("crashes") || (has("crashes-once") && !existsSync("crashed"))) {
  writeFileSync("crashed", "")
  console.error(`${"x".repeat(9000)} out of cheese`)
  process.exit(3)
}
if (has("floods")) console.log("x".repeat(65 * 2 ** 20))
if (has("lingers")) {
  writeFileSync("pid", `${process.pid}`)
  setInterval(() => {}, 1000)
}
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line)
  if (id === undefined || method === undefined) return waiting?.(result?.outcome)
  if (!methods[method]) return send({ id, error: { code: -32601, message: "Method not found" } })
  try {
    send({ id, result: await Promise.resolve(methods[method](params)) })
  } catch (error) {
    send({ id, error })
  }
})
