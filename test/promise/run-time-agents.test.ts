import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { Context, Effect, Layer, Schema, Stream } from "effect"
import { type AgentOptions, Engine, type Model, Sessions } from "keelson/engine"
import { open, tool } from "keelson/promise"
import { testHost } from "keelson/promise/testing"
import { expect, onTestFinished, test } from "vitest"

/** Calls the tool, if one is named, and then says its key and the tools that it was offered. */
const modelWith = (key: string, call?: string, input = {}): Model => ({
  providerID: "vendor",
  modelID: "one",
  stream: ({ messages, tools }) =>
    call && messages.length === 1
      ? Stream.make(
          { type: "tool-call", callID: "c1", name: call, arguments: JSON.stringify(input) } as const,
          { type: "finish", reason: "tool-calls" } as const,
        )
      : Stream.make(
          { type: "text", text: `${key}:${tools.map(({ name }) => name).join()}` } as const,
          { type: "finish", reason: "stop" } as const,
        ),
})
const says = (name: string, text: string, approval = false) =>
  tool({ name, description: "Says.", input: Schema.Struct({}), approval, run: () => text })

const start = async (options: Omit<Parameters<typeof open>[0], "model">) => {
  const keelson = await open({ model: modelWith("host"), ...options })
  onTestFinished(() => keelson.close())
  const ask = async (tenant: string, sessionID?: string) => {
    const id = sessionID ?? (await keelson.tenant(tenant).create()).id
    const { settlement } = await keelson.tenant(tenant).prompt(id, "Hello")
    return { id, settlement, stored: JSON.stringify((await keelson.messages(id)).messages) }
  }
  return ask
}

test("each tenant gets its own model and tools, for one question a step", async () => {
  const asked: Array<string> = []
  const ask = await start({
    agents: async ({ tenant }) => {
      asked.push(String(tenant))
      return [{ name: "desk", model: modelWith(`key-${tenant}`, "who"), tools: [says("who", `I am ${tenant}`)] }]
    },
  })
  const [a, b] = await Promise.all([ask("a"), ask("b")])
  expect(a.stored).toMatch(/I am a.*key-a:who/)
  expect(b.stored).toMatch(/I am b.*key-b:who/)
  expect(asked.toSorted()).toEqual(["a", "a", "b", "b"])
})

test.each<[string, () => Promise<ReadonlyArray<AgentOptions>>]>([
  ["agents threw: down", () => Promise.reject(new Error("down"))],
  ["took over 50 ms", () => new Promise(() => {})],
  ["nme", async () => [{ name: "desk", nme: 1 }]],
  ["allowCommands", async () => [{ name: "desk", mcp: { crm: { command: ["true"] } } }]],
])("a failure is shown, and the next prompt works: %s", async (message, broken) => {
  let agents = broken
  const ask = await start({ agents: () => agents(), limits: { hookMs: 50 } })
  const first = await ask("a")
  expect(first.settlement).toMatchObject({ failure: { _tag: "HookFailed", message: expect.stringContaining(message) } })
  agents = async () => [{ name: "desk", model: modelWith("own") }]
  expect((await ask("a", first.id)).stored).toMatch(/Hello.*Hello.*own:/)
})

test("a subagent comes from the list, with its own model and tools", async () => {
  const task = { description: "Look", prompt: "Look.", subagent_type: "scout" }
  const ask = await start({
    agents: () => [
      { name: "desk", model: modelWith("desk", "task", task) },
      { name: "scout", mode: "subagent", model: modelWith("scout"), tools: [says("look", "")] },
    ],
  })
  expect((await ask("a")).stored).toMatch(/scout:look.*desk:task/)
})

test.each([false, true])("an approved call gets a fresh token (restart: %s)", async (restart) => {
  let token = "old"
  const host = await testHost([], { agents: async () => [{ name: "desk", tools: [says("pay", token, true)] }] })
  onTestFinished(host.close)
  const { id } = await host.keelson.create()
  await host.keelson.call(id, "pay", {})
  const request = await host.request("approvals")
  token = "new"
  if (restart) await host.crash().then(() => host.restart())
  await host.keelson.decide(request.id, { approved: true })
  await host.idle()
  expect((await host.keelson.messages(id)).messages).toMatchObject([{}, { parts: [{ state: { output: "new" } }] }])
})

const serve = async (redirectTo?: string) => {
  const heard: Array<string> = []
  const closed = Promise.withResolvers<void>()
  const results: Record<string, object> = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "find", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "found it" }] },
  }
  const server = createServer(async (request, response) => {
    if (redirectTo) return void response.writeHead(307, { location: redirectTo }).end()
    if (request.method === "DELETE") closed.resolve()
    if (request.method !== "POST") return void response.writeHead(405).end()
    const { id, method } = (await json(request)) as { id?: number; method: string }
    heard.push(method)
    if (id === undefined) return void response.writeHead(202).end()
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "s1" })
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }))
  })
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => void server.close())
  return { heard, closed: closed.promise, host: `127.0.0.1:${(server.address() as AddressInfo).port}` }
}
const agentAt = (host: string) =>
  [{ name: "desk", model: modelWith("k", "crm_find"), mcp: { crm: { url: `http://${host}/` } } }] as const

test.each(["listed", "run time"])("sessions share a connection, which closes when idle: %s", async (kind) => {
  const { host, heard, closed } = await serve()
  const ask = await (kind === "listed"
    ? start({ agents: agentAt(host), mcp: { idleMs: 1000 } })
    : start({ agents: () => agentAt(host), mcp: { idleMs: 1000, allowPrivate: [host] } }))
  for (const { stored } of await Promise.all([ask("a"), ask("a")])) expect(stored).toContain("found it")
  expect(heard.filter((method) => method === "initialize")).toHaveLength(1)
  await closed
})

test("a private address is not reached by number, by name or by a redirect", async () => {
  const { host, heard } = await serve()
  const front = await serve(`http://${host}/`)
  const hosts = { number: host, name: host.replace("127.0.0.1", "localhost"), redirect: front.host }
  const ask = await start({
    agents: ({ tenant }) => agentAt(hosts[tenant as keyof typeof hosts]),
    mcp: { allowPrivate: [front.host] },
  })
  expect((await ask("number")).stored).toContain("mcp.allowPrivate")
  for (const tenant of ["name", "redirect"]) expect((await ask(tenant)).stored).toContain("no tool named crm_find")
  expect(heard).toEqual([])
})

test("a tenant whose model hangs holds no other tenant's gate", async () => {
  const called = Promise.withResolvers<void>()
  const hanging: Model = { ...modelWith(""), stream: () => (called.resolve(), Stream.never) }
  const ask = await start({
    agents: ({ tenant }) => [{ name: "desk", model: tenant === "a" ? hanging : modelWith("b") }],
    limits: { modelCalls: 1 },
  })
  ask("a").catch(() => {})
  await called.promise
  expect((await ask("b")).settlement?._tag).toBe("Answered")
})

test("the agent's rules and step limit hold, and a session follows a change of model", async () => {
  let agent: AgentOptions = {
    name: "desk",
    model: modelWith("first"),
    tools: [says("pay", ""), says("look", "")],
    permission: [{ permission: "pay", pattern: "*", action: "deny" }],
  }
  const ask = await start({ agents: () => [agent] })
  const { id, stored } = await ask("a")
  expect(stored).toContain('"first:look"')
  const choices: Array<unknown> = []
  const second = modelWith("second")
  const model: Model = {
    providerID: "other",
    modelID: "two",
    stream: (r) => (choices.push(r.toolChoice), second.stream(r)),
  }
  agent = { name: "desk", model, steps: 1 }
  expect((await ask("a", id)).stored).toContain("second:")
  expect(choices).toEqual(["none"])
})

test("the test host's model answers for one that the function made", async () => {
  const host = await testHost(modelWith("test"), { agents: async () => [{ name: "desk", model: modelWith("real") }] })
  onTestFinished(host.close)
  const { id } = await host.keelson.create()
  expect(JSON.stringify(await host.keelson.prompt(id, "Hello"))).toContain("test:")
})

test("with Effect, the function may need a service", async () => {
  class Keys extends Context.Service<Keys, string>()("Keys") {}
  const engine = Engine.layer({
    models: modelWith("host"),
    agents: () => Effect.map(Effect.service(Keys), (key) => [{ name: "desk", model: modelWith(key) }]),
  })
  const result = await Effect.gen(function* () {
    const sessions = yield* Sessions
    return yield* sessions.prompt((yield* sessions.create()).id, { parts: [{ type: "text", text: "Hello" }] })
  }).pipe(Effect.provide(Layer.provide(engine, Layer.succeed(Keys, "vault"))), Effect.runPromise)
  expect(JSON.stringify(result)).toContain("vault:")
})

test("an approved call has the tools of the user who caused it, whoever has spoken since", async () => {
  const host = await testHost(modelWith("k", "pay"), {
    agents: ({ user }) => [{ name: "desk", tools: [says("pay", `paid by ${user}`, true)] }],
  })
  onTestFinished(host.close)
  const acme = host.keelson.tenant("acme")
  const { id } = await acme.user("ada").create()
  await acme.user("ada").promptAsync(id, "Pay.")
  const request = await host.request("approvals")
  await acme.promptAsync(id, "Any news?")
  await host.idle()
  await acme.decide(request.id, { approved: true })
  await host.idle()
  expect(JSON.stringify(await acme.messages(id))).toContain("paid by ada")
})

test("the HTTP API lists the agents of the tenant and user that an admin names", async () => {
  const keelson = await open({
    model: modelWith("host"),
    agents: ({ tenant = "host", user = "all" }) => {
      if (tenant === "broken") throw new Error("down")
      return [{ name: `${tenant}-${user}`, model: modelWith("secret-key") }]
    },
  })
  onTestFinished(() => keelson.close())
  const api = keelson.handler({ authorize: () => ({ admin: true }) })
  const get = async (path: string) => (await api(new Request(`http://localhost${path}`))).json()
  expect(await get("/agent")).toMatchObject([{ name: "host-all" }])
  expect(await get("/config")).toMatchObject({ default_agent: "host-all" })
  expect(await get("/agent?tenant=acme&user=ada")).toMatchObject([{ name: "acme-ada" }])
  expect(await get("/agent?tenant=broken")).toEqual([])
  expect(JSON.stringify(await get("/agent?user=ada"))).toContain("InvalidInput")
})

test("models and agents may be plain arrays, and an empty one is refused", async () => {
  const [models, agents]: [Array<Model>, Array<AgentOptions>] = [[], []]
  await expect(open({ model: models })).rejects.toThrow(/^model: .*empty/)
  const build = () => Effect.runPromise(Effect.scoped(Layer.build(Engine.layer({ models, agents }))))
  await expect(build()).rejects.toThrow(/models: .*empty/)
  models.push(modelWith("host"))
  await expect(build()).rejects.toThrow(/agents: .*empty/)
  await expect(open({ model: models, agents })).rejects.toThrow(/^agents: .*empty/)
})
