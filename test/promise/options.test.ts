import { demoModel, Halt, InvalidInput, open, tool } from "keelson/promise"
import { call, fail, say, ScriptedModel } from "keelson/testing"
import { expect, it } from "vitest"
import { z } from "zod"

const basics = { name: "t", description: "", input: z.object({}) }
const scripted = (...script) => ScriptedModel.makeUnsafe(script)
const until = async (events, type) => {
  for await (const event of events) if (event.type === type) return event.properties
}
const refusal = async (attempt) => {
  const error = await Promise.try(attempt).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(InvalidInput)
  return error.message.split(":")[0]
}

it.each([
  ["databse", { databse: "a.db" }],
  ["database", { database: "" }],
  ["hooks.beforeModle", { hooks: { beforeModle() {} } }],
  ["hooks.onNotice", { hooks: { onNotice: "a url" } }],
  ["agents.0.instruction", { agents: [{ name: "a", instruction: "b" }] }],
  ["limits.hookMs", { limits: { hookMs: "5" } }],
  ["limits.jsonDepth", { limits: { jsonDepth: -1 } }],
  ["retry.base", { retry: { base: "soon" } }],
  ["retry.fallbacks", { retry: { fallbacks: [{ providerID: "a", modelID: "b" }] } }],
  ["tools.0", { tools: [basics] }],
  ["budget", { budget: { tokens: 5 } }],
  ["database", { cluster: { listen: { host: "127.0.0.1", port: 4097 } } }],
])("open refuses a bad %s", async (field, options) => {
  expect(await refusal(() => open({ model: demoModel(), ...options }))).toBe(field)
})

it.each([
  ["execute", { execute() {} }],
  ["approval", { approval: "always" }],
  ["expiresAfter", { expiresAfter: "a while" }],
])("tool refuses a bad %s", async (field, options) => {
  expect(await refusal(() => tool({ ...basics, ...options }))).toBe(field)
})

it("a method refuses a bad option, and stores nothing", async () => {
  await using keelson = await open({ model: demoModel() })
  const { id } = await keelson.create()
  expect(await refusal(() => keelson.fork(id, { messageId: "a" }))).toBe("messageId")
  expect(await refusal(() => keelson.list({ tennant: "a" }))).toBe("tennant")
  expect(await refusal(() => keelson.abort(id, { keepQueue: "yes" }))).toBe("keepQueue")
  expect(await refusal(() => keelson.messages(id, null))).toBe("options")
  expect(await refusal(() => keelson.events({ session: id }).next())).toBe("session")
  expect(await refusal(() => keelson.prompt(id))).toBe("prompt")
  expect(await refusal(() => keelson.tenant(undefined))).toBe("tenant")
  expect(await keelson.list()).toHaveLength(1)
})

it("retry, control and hooks take effect", async () => {
  const beforeModel = (_, { metadata }) => {
    if (metadata.banned) throw new Halt("Banned.")
  }
  const control = { intent: () => ({ intent: "new_request", rule: "mine" }) }
  const model = scripted(fail("ServerError"))
  await using keelson = await open({ model, retry: { attempts: 1 }, control, hooks: { beforeModel } })
  const send = async (options) => keelson.prompt((await keelson.create(options)).id, "continue")
  expect(await send()).toMatchObject({
    outcome: { intent: "new_request" },
    settlement: { failure: { _tag: "ServerError" } },
  })
  expect((await send({ metadata: { banned: true } })).settlement).toMatchObject({ failure: { _tag: "Halted" } })
})

it("a call knows its tenant, and can do all that an Effect tool can", async () => {
  const todos = [{ content: "Pack", status: "completed", priority: "high" }]
  const run = async (_, { tenant, metadata, note, writeTodos, judge, ask, earlier }) => {
    await note({ title: "Working", metadata: {} })
    await writeTodos(todos)
    const answers = await ask([{ question: "Which?", header: "Size", options: [{ label: "S", description: "" }] }])
    return [tenant, metadata, answers, await judge([{ permission: "bash", patterns: ["ls"] }]), await earlier()]
  }
  const model = scripted(call("t"), ({ last }) => say(last))
  await using keelson = await open({ model, tools: [tool({ ...basics, run })] })
  const acme = keelson.tenant("acme")
  const { id } = await acme.create({ metadata: { plan: "pro" } })
  const asked = until(acme.events(), "question.asked")
  const answer = acme.prompt(id, "go")
  await acme.replyQuestion((await asked).id, [["S"]])
  expect(JSON.parse((await answer).text)).toEqual(["acme", { plan: "pro" }, [["S"]], ["ask"], []])
  expect(await acme.todos(id)).toMatchObject(todos)
  expect(acme.close).toBeUndefined()
})

it("a tool with no run is answered from outside, and access is judged", async () => {
  const access = async () => [{ permission: "vault", patterns: ["key"] }]
  const tools = [tool(basics), tool({ ...basics, name: "vault", permission: "peek", access, run: () => "opened" })]
  const model = scripted(call("t"), call("vault"), ({ messages }) =>
    say(JSON.stringify(messages.filter(({ role }) => role === "tool").map(({ text }) => text))),
  )
  await using keelson = await open({
    model,
    tools,
    permission: [{ permission: "vault", pattern: "*", action: "deny" }],
  })
  const deferred = until(keelson.events(), "call.deferred")
  const answer = keelson.prompt((await keelson.create()).id, "go")
  await keelson.submitResult((await deferred).id, "sunny")
  expect(JSON.parse((await answer).text)).toEqual(["sunny", expect.stringMatching(/den|allow/i)])
})

it("tools that share an undo get their calls in one list on a rewind", async () => {
  const lists = []
  const undo = async (steps) => lists.push(steps.map(({ tool, direction }) => `${direction} ${tool}`))
  const tools = ["a", "b"].map((name) => tool({ ...basics, name, undo, run: () => "done" }))
  await using keelson = await open({ model: scripted(call("a"), call("b"), say("Done.")), tools })
  const { id } = await keelson.create()
  const { outcome } = await keelson.prompt(id, "go")
  await keelson.rewind(id, { before: outcome.messageID })
  expect(lists).toEqual([["undo b", "undo a"]])
})
