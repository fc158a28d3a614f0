/** A small ACP agent. A prompt's first word picks what it does, and it logs each frame that it gets to `LOG`. */
import { spawn } from "node:child_process"
import { appendFileSync } from "node:fs"
import { createInterface } from "node:readline"

const { LOG, QUIRK } = process.env
const log = (entry) => appendFileSync(LOG, `${JSON.stringify(entry)}\n`)
const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }))
const sessionId = "agent-session"
const update = (sessionUpdate, rest) =>
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...rest } } })
const say = (text, kind = "agent_message_chunk") => update(kind, { content: { type: "text", text } })
const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({
  kind,
  name: kind,
  optionId: `${kind}!`,
}))
let end = (_stopReason = "end_turn") => {}

const prompts = {
  say: (text) => (say(text), end()),
  stop: (reason) => end(reason),
  "stop,": (text) => prompts.say(text),
  late: () => (end(), say("afterwards")),
  fail: (error, id) => (say("half"), send({ id, error: JSON.parse(error) })),
  junk: (_, id) => send({ id, result: null }),
  die: () => (console.error("out of memory"), process.exit(3)),
  hang: () => {
    log({ pid: spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).pid })
    say("working")
  },
  pretend: () => {
    update("session_info_update", { _meta: { codex: { threadStatus: { type: "systemError" } } } })
    say("High demand.\n\n")
    end()
  },
  work: () => {
    say("hmm", "agent_thought_chunk")
    update("plan", { entries: [{ content: "edit", status: "completed", priority: "high" }] })
    update("tool_call", { toolCallId: "c", title: "Edit", kind: "edit", status: "pending", rawInput: {} })
    const content = [{ type: "diff", path: "/a.txt", oldText: "old\n", newText: "new\n" }]
    update("tool_call_update", { toolCallId: "c", status: "completed", content })
    end()
  },
  run: (command) => {
    const toolCall = { toolCallId: "c", kind: "execute", rawInput: { command: ["/bin/bash", "-lc", command] } }
    send({ id: "ask", method: "session/request_permission", params: { sessionId, toolCall, options } })
  },
}

const configOptions = [{ id: "m", name: "M", category: "model", type: "select", currentValue: "a", options: [] }]
const can = { forgetful: {}, resumes: { sessionCapabilities: { resume: {} } } }[QUIRK] ?? { loadSession: true }

log({ pid: process.pid, env: process.env })
console.log("a banner that is no frame")
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line)
  log({ method, params, result })
  if (QUIRK === "mute") continue
  if (method === "initialize") send({ id, result: { protocolVersion: 1, agentCapabilities: can } })
  else if (method === "session/cancel") end("cancelled")
  else if (id === "ask") prompts.say(result.outcome.optionId ?? "")
  else if (method === "session/prompt") {
    const [word, ...rest] = params.prompt.at(-1).text.split(" ")
    end = (stopReason = "end_turn") => {
      end = () => {}
      send({ id, result: { stopReason } })
    }
    prompts[word](rest.join(" "), id)
  } else {
    if (method === "session/load") say("replayed")
    send({ id, result: { sessionId, configOptions } })
  }
}
process.exit()
