/** Every route of the API's definition, called by one tenant or user with another's ids. */
import { Effect, Schema } from "effect"
import { connect } from "keelson/client"
import { Tool } from "keelson/engine"
import { open, tool } from "keelson/promise"
import { Api } from "keelson/protocol/api"
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest"
import { echo } from "./harness.js"

const input = Schema.Struct({})
const question = { question: "secret?", header: "Pick", options: [{ label: "red", description: "" }] }
const tools = [
  tool({ name: "bash", description: "Asks first.", input, run: () => "ran" }),
  tool({ name: "refund", description: "Pays.", input, approval: true, run: () => "paid" }),
  tool({ name: "locate", description: "Is answered from outside.", input }),
  Tool.make({ name: "choose", description: "Asks.", input, run: (_, { ask }) => Effect.map(ask([question]), String) }),
]
const agents = ["support", "sales", "root"].map((name) => ({ name, prompt: "Help." }))
const kinds = { permission: "bash", approval: "refund", call: "locate", question: "choose" }

let keelson, handler, busy, idle, requests, own

/** Eve had every session of Ada's for a while. */
const colleagues = ["bob", "eve"]
const callerNamed = (who) => (colleagues.includes(who) ? { tenant: "acme", user: who } : { tenant: who })
const handleOf = (who) => (colleagues.includes(who) ? keelson.tenant("acme").user(who) : keelson.tenant(who))

const send = (who, method, path, body?, headers = {}) =>
  handler(new Request(`http://host${path}`, { method, headers: { who, ...headers }, body: JSON.stringify(body) }))

beforeAll(async () => {
  keelson = await open({ model: echo, tools, agents })
  handler = keelson.handler({
    authorize: ({ headers }) => ({ ...callerNamed(headers.get("who")), agents: ["sales"] }),
  })
  const acme = keelson.tenant("acme").user("ada")
  idle = (await acme.create({ key: "chat", title: "secret" })).id
  await acme.prompt(idle, { text: "secret", messageID: "msg_1" })
  busy = (await acme.create({ title: "secret" })).id
  await acme.promptAsync(busy, "hang")
  await acme.promptAsync(busy, { text: "secret", messageID: "msg_2", delivery: "queue" })
  const permission = [{ permission: "bash", pattern: "*", action: "ask" }]
  for (const name of Object.values(kinds)) await acme.promptAsync((await acme.create({ permission })).id, `use ${name}`)
  await vi.waitFor(async () => {
    requests = await acme.requests()
    for (const kind of Object.keys(kinds)) expect(requests[`${kind}s`]).toHaveLength(1)
  }, 20_000)
  for (const { id } of await acme.list()) for (const users of [["eve"], []]) await acme.share(id, users)
  own = (await keelson.tenant("rival").create()).id
}, 30_000)
afterAll(() => keelson.close())

const routes = Object.values(Api.groups).flatMap((group) =>
  Object.values(group.endpoints).map((endpoint) => ({
    ...endpoint,
    name: `${group.identifier}.${endpoint.identifier}`,
  })),
)

/** Valid bodies, so that a refusal is never the parser's. */
const bodies = {
  "session.update": { title: "mine" },
  "session.share": { users: ["bob", "eve"] },
  "input.prompt": { text: "hi" },
  "input.promptAsync": { text: "hi" },
  "input.schedule": { text: "hi", at: 4e12 },
  "input.editQueued": { text: "hi" },
  "rewind.revert": { messageID: "msg_1" },
  "rewind.regenerate": { before: "msg_1" },
  "request.replyQuestion": { answers: [["red"]] },
  "request.decide": { approved: true },
  "request.submitResult": { value: 1 },
}
const chat = { id: "chat", messages: [{ id: "m", role: "user", parts: [{ type: "text", text: "hi" }] }] }

const pathTo = (path, sessionID, messageID) => {
  const requestID = requests[`${path.split("/")[1]}s`]?.[0].id
  const ids = {
    sessionID,
    messageID,
    requestID,
    permissionID: requests.permissions[0].id,
    tenant: "acme",
    user: "ada",
    key: "chat",
  }
  return path.replaceAll(/:(\w+)/g, (_, name) => ids[name] ?? expect.fail(`No value for :${name}`))
}

const acmesState = async () => {
  const acme = keelson.tenant("acme").user("ada")
  return Promise.all((await acme.list()).map(({ id }) => acme.snapshot(id)))
}

/** An event stream never ends, so it is read up to a change of the caller's own, which follows one of the other's. */
const read = async (who, response, path) => {
  if (path.endsWith("/live") && response.ok) {
    const reader = response.body.getReader()
    const { value } = await reader.read()
    await reader.cancel()
    return new TextDecoder().decode(value)
  }
  if (!path.endsWith("/event") || !response.ok) return response.text()
  await keelson.remove((await keelson.tenant("acme").user("ada").create({ title: "secret" })).id)
  const { id } = await handleOf(who).create()
  let text = ""
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) if ((text += chunk).includes(id)) break
  return text
}

const attempts = ["rival", ...colleagues].flatMap((who) => routes.map((route) => ({ ...route, who })))

test.each(attempts)(
  "$name neither shows nor changes another's sessions for $who",
  async ({ who, name, method, path }) => {
    const before = await acmesState()
    const body = method === "GET" ? undefined : path === "/chat" ? chat : (bodies[name] ?? {})
    for (const url of new Set([pathTo(path, idle, "msg_1"), pathTo(path, busy, "msg_2")])) {
      const response = await send(who, method, url, body)
      expect(response.status).toBeOneOf(/:\w+ID|:tenant/.test(path) ? [403, 404] : [200, 204, 403, 404])
      const text = await read(who, response, path)
      expect(text).not.toMatch(who === "rival" ? /\b(secret|acme|ada)\b/ : /\b(secret|ada)\b/)
      if (response.ok) for (const { info } of before) expect(text).not.toContain(info.id)
      expect((await send(who, method, `${url}?${who === "rival" ? "tenant=acme" : "user=ada"}`, body)).status).toBe(403)
    }
    expect(await acmesState()).toEqual(before)
  },
)

test("only these routes are an admin's", async () => {
  const refused = []
  for (const { name, method, path } of routes) {
    const response = await send("third", method, pathTo(path, "ses_none", "msg_1"), method === "GET" ? undefined : {})
    if (response.status === 403) refused.push(name.split(".")[1])
    await response.body?.cancel()
  }
  expect(refused.join(" ")).toBe(
    "import replyPermission respond erase eraseUser preview config configProviders providers path agents " +
      "findFiles findEntries commands command shell current vcs mcp",
  )
  for (const path of ["/metrics", "/doc", "/openapi.json", "/CONFIG", "//config/", "/session?directory=/etc"]) {
    expect((await send("rival", "GET", path)).status, path).toBe(403)
  }
  expect((await send("rival", "POST", "/session", {}, { "x-opencode-directory": "/etc" })).status).toBe(403)
})

const model = { providerID: "fake", modelID: "echo" }
const parts = [
  { type: "text", text: "hi", synthetic: true },
  { type: "text", text: "hi", metadata: { a: 1 } },
  { type: "file", mime: "text/plain", url: "file:///project/notes.txt" },
  { type: "agent", name: "root" },
  { type: "subtask", agent: "root", prompt: "hi", description: "hi" },
].map((part) => ({ parts: [part] }))
const prompts = [{ system: "x" }, { tools: {} }, { model }, { agent: "root" }, ...parts]
const creations = [{ permission: [] }, { directory: "/" }, { metadata: {} }, { model }, { agent: "root" }]

test.each([
  ["POST", "/session", [...creations, { parentID: "ses_1" }, { tenant: "acme" }]],
  ["PATCH", "/session/:id", [{ permission: [] }]],
  ["POST", "/session/:id/summarize", [model]],
  ["POST", "/session/:id/message", prompts],
  ["POST", "/session/:id/prompt_async", prompts],
  ["POST", "/session/:id/schedule", prompts],
  ["PATCH", "/session/:id/queue/msg_1", parts],
  [
    "POST",
    "/session/:id/regenerate",
    [{ pick: [] }, ...[...prompts, { shell: "ls" }, { user: "ada" }].map((prompt) => ({ prompt }))],
  ],
])("%s %s refuses what is the host's to set", async (method, path, refused) => {
  for (const body of refused) {
    expect((await send("rival", method, path.replace(":id", own), body)).status, JSON.stringify(body)).toBe(403)
  }
})

test("a listed agent may be chosen, and a subagent's session is no way to another", async () => {
  const reply = await send("rival", "POST", `/session/${own}/message`, { text: "hi", agent: "sales" })
  expect((await reply.json()).info.agent).toBe("sales")
  const child = await keelson.create({ parentID: own, agent: "root" })
  expect((await send("rival", "POST", `/session/${child.id}/message`, { text: "hi" })).status).toBe(403)
  expect((await send("rival", "GET", `/session/${child.id}/message`)).status).toBe(200)
})

test("a caller regenerates and edits with the client, in their own name and never the host's", async () => {
  const bob = handleOf("bob")
  const { id } = await bob.create()
  await bob.prompt(id, "first")
  const fetch = (url, init) => handler(new Request(url, init))
  const client = connect({ url: "http://host", headers: { who: "bob" }, fetch })
  onTestFinished(() => client.close())
  const said = async ({ messageID }) => {
    await bob.settled(id, messageID)
    const { messages } = await bob.snapshot(id)
    expect(messages[0].info).toMatchObject({ id: messageID, user: "bob" })
    return messages.flatMap(({ parts }) => parts.flatMap((part) => part.text ?? []))
  }
  expect(await said(await client.regenerate(id))).toEqual(["first", "echo: first"])
  expect(await said(await client.regenerate(id, { text: "second" }))).toEqual(["second", "echo: second"])

  const { messageID: before } = await keelson.schedule(id, "the host's words", { at: Date.now() })
  await keelson.settled(id, before)
  expect((await send("bob", "POST", `/session/${id}/regenerate`, { before })).status).toBe(404)
})

test("a shared session is a chat under its id, until the share is taken away", async () => {
  const share = (users) => handleOf("bob").share(id, users)
  const { id } = await handleOf("bob").create({ key: "team" })
  expect((await send("bob", "PUT", `/session/${id}/users`, { users: ["eve"] })).status).toBe(200)
  await (await send("eve", "POST", "/chat", { ...chat, id })).text()
  expect(await (await send("bob", "GET", "/chat/team")).text()).toContain("echo: hi")
  expect((await send("eve", "DELETE", `/session/${id}`)).status).toBe(400)
  await share([])
  expect(await (await send("eve", "GET", `/chat/${id}`)).text()).not.toContain("echo: hi")
  expect((await send("eve", "POST", "/chat", { ...chat, id })).status).toBe(404)
})
