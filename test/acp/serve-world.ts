/** A bare JSON-RPC client that checks every frame that it gets against the SDK's JSON schema. */
import schema from "@agentclientprotocol/sdk/schema/v1/schema.json"
import Ajv from "ajv/dist/2020.js"
import { expect, onTestFinished } from "vitest"

const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp")

const definitionOf = (method, isResponse) =>
  Object.entries(schema.$defs).find(
    ([name, def]) => def["x-method"] === method && name.endsWith("Response") === isResponse,
  )[0]

/** The schema's envelope takes any extension, so a frame's body is checked against its own method's definition. */
export const problemsOf = (frame, answered) => {
  const [name, body] = frame.error
    ? ["Error", frame.error]
    : frame.method
      ? [definitionOf(frame.method, false), frame.params]
      : [definitionOf(answered.replace("session/stop", "session/close"), true), frame.result]
  return frame.jsonrpc === "2.0" && ajv.validate(`acp#/$defs/${name}`, body) ? [] : [{ frame, errors: ajv.errors }]
}

export const choose =
  (kind) =>
  ({ options }) => ({
    outcome: { outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId },
  })

export const makeClient = (write) => {
  const [pending, problems] = [new Map(), []]
  onTestFinished(() => expect(problems).toEqual([]))
  const send = (frame) => write(JSON.stringify({ jsonrpc: "2.0", ...frame }))
  const client = {
    updates: [],
    asked: [],
    answer: choose("allow_once"),
    receive: (line) => {
      const frame = JSON.parse(line)
      problems.push(...problemsOf(frame, pending.get(frame.id)?.method))
      if (!frame.method) return pending.get(frame.id).resolve(frame.result ?? frame.error)
      if (frame.method === "session/update") client.updates.push(frame.params.update)
      if (frame.id === undefined) return
      client.asked.push(frame.params)
      const result = client.answer(frame.params)
      if (result) send({ id: frame.id, result })
    },
    /** Gives the result or the error. */
    request: (method, params) =>
      new Promise((resolve) => {
        const id = pending.size
        pending.set(id, { method, resolve })
        send({ id, method, params })
      }),
    initialize: (clientCapabilities = {}) => client.request("initialize", { protocolVersion: 1, clientCapabilities }),
    create: async (cwd) => (await client.request("session/new", { cwd, mcpServers: [] })).sessionId,
    load: (sessionId, cwd) => client.request("session/load", { sessionId, cwd, mcpServers: [] }),
    prompt: (sessionId, text = "go") =>
      client.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    cancel: (sessionId) => send({ method: "session/cancel", params: { sessionId } }),
    of: (kind) => client.updates.filter(({ sessionUpdate }) => sessionUpdate === kind),
    text: (kind = "agent_message_chunk") =>
      client
        .of(kind)
        .map(({ content }) => content.text)
        .join(""),
  }
  return client
}
