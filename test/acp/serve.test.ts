import { realpathSync } from "node:fs"
import { tmpdir } from "node:os"
import { expect, it } from "@effect/vitest"
import { Context, Effect, Fiber, Layer, Schema } from "effect"
import { TestClock } from "effect/testing"
import { AcpAgent, serveBytes } from "keelson/acp"
import { Agents, builtinAgents, Sessions, Tool } from "keelson/engine"
import { question } from "../../packages/tools/src/question.js"
import { httpFault, makeWorld, overloaded, todo } from "../engine/world.js"
import { choose, makeClient } from "./serve-world.js"

const cwd = realpathSync(tmpdir())
const wait = (promise) => Effect.promise(() => promise)
const [ended, cancelled] = [{ stopReason: "end_turn" }, { stopReason: "cancelled" }]
const asking = { permission: [{ permission: "echo", pattern: "*", action: "ask" }] }

const serve = Effect.fnUntraced(function* ({
  sessionTtlMs,
  capabilities,
  agents = Agents.layer(builtinAgents),
  ...options
} = {}) {
  const world = yield* makeWorld(options)
  const engine = Layer.merge(Layer.succeed(Sessions, world.sessions), agents)
  const agent = Context.get(
    yield* Layer.build(Layer.provide(AcpAgent.layer({ version: "1", sessionTtlMs }), engine)),
    AcpAgent,
  )
  const connect = Effect.gen(function* () {
    const input = new TransformStream()
    const writer = input.writable.getWriter()
    const client = makeClient((line) => void writer.write(Buffer.from(`${line}\n`)))
    const output = new WritableStream({ write: (line) => client.receive(Buffer.from(line).toString()) })
    const fiber = yield* Effect.forkScoped(Effect.provideService(serveBytes(input.readable, output), AcpAgent, agent))
    yield* wait(client.initialize(capabilities))
    return Object.assign(client, {
      hangUp: Effect.andThen(
        Effect.promise(() => writer.close()),
        Fiber.join(fiber),
      ),
    })
  })
  const client = yield* connect
  return { world, connect, client, id: yield* wait(client.create(cwd)) }
})

it.effect("a turn streams thoughts, a plan, a diff and text, and a load replays them", () =>
  Effect.gen(function* () {
    const edit = Tool.make({
      name: "edit",
      description: "edit",
      input: Schema.Struct({}),
      run: () => Effect.succeed("ok"),
    })
    const { world, connect, client, id } = yield* serve({ tools: [edit] })
    const turn = client.prompt(id, "fix it")
    yield* world.call(
      ["todowrite", { todos: [todo("fix", "completed")] }],
      ["edit", { filePath: "a.ts", oldString: "a", newString: "b" }],
    )
    const call = yield* world.nextCall
    yield* call.send(
      { type: "reasoning", text: "hm" },
      { type: "text", text: "do" },
      { type: "text", text: "ne" },
      { type: "finish", reason: "stop" },
    )
    expect(yield* wait(turn)).toEqual(ended)
    const other = yield* connect
    yield* wait(other.load(id, cwd))
    expect([client.text("user_message_chunk"), other.text("user_message_chunk")]).toEqual(["", "fix it"])
    for (const each of [client, other]) {
      expect([each.text("agent_thought_chunk"), each.text()]).toEqual(["hm", "done"])
      expect(each.of("plan").at(-1).entries).toEqual([todo("fix", "completed")])
      expect(each.of("tool_call")).toHaveLength(2)
      const path = `${cwd}/a.ts`
      expect(each.updates.findLast(({ kind }) => kind === "edit")).toMatchObject({
        status: "completed",
        locations: [{ path }],
        content: [{ type: "diff", path, oldText: "a", newText: "b" }, { type: "content" }],
      })
    }
  }),
)

it.effect("images, resources and links reach the model, under the chosen mode", () =>
  Effect.gen(function* () {
    const { world, client, id: sessionId } = yield* serve()
    expect((yield* wait(client.request("session/set_mode", { sessionId, modeId: "explore" }))).code).toBe(-32602)
    yield* wait(client.request("session/set_mode", { sessionId, modeId: "plan" }))
    const prompt = [
      { type: "image", mimeType: "image/gif", data: "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=" },
      { type: "resource", resource: { uri: "file:///a.md", text: "héllo" } },
      { type: "resource_link", uri: "file:///b.md", name: "b.md" },
    ]
    const turn = client.request("session/prompt", { sessionId, prompt })
    const { request } = yield* world.say("seen")
    expect(yield* wait(turn)).toEqual(ended)
    expect(request.messages.at(-1).content).toMatchObject([
      { url: "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=" },
      { text: "Attached file:///a.md:\nhéllo" },
      { text: "Attached: file:///b.md" },
    ])
    expect((yield* world.sessions.get(sessionId)).agent).toBe("plan")
  }),
)

it.effect("a failed attempt's text is retracted, and the retry is a new message", () =>
  Effect.gen(function* () {
    const { world, client, id } = yield* serve()
    const turn = client.prompt(id)
    const call = yield* world.nextCall
    yield* call.stream("Hel")
    yield* world.hear("message.part.delta")
    yield* call.fail(overloaded())
    yield* world.retrying
    yield* TestClock.adjust("5 seconds")
    yield* world.say("Hello")
    expect(yield* wait(turn)).toEqual(ended)
    const [first, second] = client.of("agent_message_chunk")
    expect([first.content.text, second.content.text]).toEqual(["Hel", "Hello"])
    expect(second.messageId).not.toBe(first.messageId)
    expect(client.updates.flatMap(({ _meta }) => _meta?.keelson.retracts ?? [])).toEqual([first.messageId])
  }),
)

it.effect("an approval runs the call, and a denial cancels the turn, a subagent's too", () =>
  Effect.gen(function* () {
    const { world, client, id } = yield* serve(asking)
    const allowed = client.prompt(id)
    yield* world.call(["echo", { text: "hi" }])
    expect((yield* world.say("ok")).last).toBe("echo → hi")
    expect(yield* wait(allowed)).toEqual(ended)
    expect(client.asked[0].toolCall.toolCallId).toBe(client.of("tool_call")[0].toolCallId)

    client.answer = choose("reject_once")
    const denied = client.prompt(id)
    yield* world.call(["echo", { text: "hi" }])
    expect(yield* wait(denied)).toEqual(cancelled)
    expect(client.of("tool_call_update").at(-1).status).toBe("failed")

    const delegated = client.prompt(id)
    yield* world.call(["task", { description: "look", prompt: "look", subagent_type: "general" }])
    yield* world.call(["echo", { text: "child" }])
    expect(yield* wait(delegated)).toEqual(cancelled)
    expect(client.asked[2]).toMatchObject({ sessionId: id, toolCall: { rawInput: { text: "child" } } })
  }),
)

it.effect.each([
  [{}, "No answer"],
  [{ elicitation: { form: {} } }, "Blue"],
])("a question is answered for a client with %j", ([capabilities, expected]) =>
  Effect.gen(function* () {
    const { world, client, id } = yield* serve({ capabilities, tools: [question] })
    client.answer = () => ({ action: "accept", content: { q0: "Blue" } })
    const turn = client.prompt(id)
    const options = ["Red", "Blue"].map((label) => ({ label, description: label }))
    yield* world.call(["question", { questions: [{ question: "Which?", header: "Colour", options }] }])
    expect((yield* world.say("ok")).last).toContain(expected)
    expect(yield* wait(turn)).toEqual(ended)
  }),
)

it.effect("a cancel ends the turns before it, even one just sent, and none after", () =>
  Effect.gen(function* () {
    const { world, client, id } = yield* serve()
    const first = client.prompt(id)
    const call = yield* world.nextCall
    const second = client.prompt(id)
    client.cancel(id)
    const third = client.prompt(id, "again")
    yield* call.closed
    expect((yield* world.say("ok")).last).toContain("again")
    expect(yield* wait(Promise.all([first, second, third]))).toEqual([cancelled, cancelled, ended])
  }),
)

it.effect("a turn ends with its connection", () =>
  Effect.gen(function* () {
    const { world, client, id } = yield* serve()
    void client.prompt(id)
    yield* world.nextCall
    yield* client.hangUp
    expect(yield* world.sessions.status(id)).toEqual({ type: "idle" })
  }),
)

it.effect("each ending keeps its meaning, and a failure its details", () =>
  Effect.gen(function* () {
    const { world, client, id } = yield* serve({ limits: { stepsPerTurn: 1 } })
    const turn = (step) => Effect.suspend(() => Effect.andThen(step, wait(client.prompt(id))))
    const long = Effect.flatMap(world.nextCall, (call) =>
      call.send({ type: "text", text: "a" }, { type: "finish", reason: "length" }),
    )
    expect(yield* turn(long)).toEqual({ stopReason: "max_tokens" })
    expect(yield* turn(world.call(["echo", { text: "a" }]))).toEqual({ stopReason: "max_turn_requests" })
    expect(yield* turn(world.fail(httpFault(400, { message: "No", code: "content_filter" })))).toEqual({
      stopReason: "refusal",
    })
    const quota = httpFault(429, { message: "Spent", code: "insufficient_quota" }, { "x-request-id": "req_1" })
    expect(yield* turn(world.fail(quota))).toMatchObject({
      code: -32603,
      data: { tag: "QuotaExhausted", stage: "response", code: "insufficient_quota", requestID: "req_1" },
    })
  }),
)

it.effect.each([0, 1000])("a handle outlives its connection by a TTL of %i ms, and its history stays", (sessionTtlMs) =>
  Effect.gen(function* () {
    const { world, connect, client, id } = yield* serve({ sessionTtlMs })
    const talk = (from) => Effect.suspend(() => Effect.andThen(world.say("hi"), wait(from.prompt(id))))
    yield* TestClock.adjust("1 hour")
    expect(yield* talk(client)).toEqual(ended)
    yield* client.hangUp
    if (sessionTtlMs > 0) {
      const soon = yield* connect
      expect(yield* talk(soon)).toEqual(ended)
      yield* soon.hangUp
      yield* TestClock.adjust(sessionTtlMs)
    }
    const late = yield* connect
    expect((yield* wait(late.prompt(id))).code).toBe(-32002)
    yield* wait(late.load(id, cwd))
    expect(yield* talk(late)).toEqual(ended)
  }),
)

it.effect.each(["session/close", "session/stop"])("%s cancels the turn and drops only the handle", (method) =>
  Effect.gen(function* () {
    const { world, client, id: sessionId } = yield* serve()
    const turn = client.prompt(sessionId)
    yield* world.nextCall
    expect(yield* wait(client.request(method, { sessionId }))).toEqual({})
    expect(yield* wait(turn)).toEqual(cancelled)
    expect((yield* wait(client.prompt(sessionId))).code).toBe(-32002)
    expect((yield* wait(client.request("session/list", { cwd }))).sessions).toMatchObject([{ sessionId, cwd }])
    expect((yield* wait(client.request(method, { sessionId: "nope" }))).code).toBe(-32002)
  }),
)

it.effect("bad input is refused by name, MCP servers are declined, and a long list comes in pages", () =>
  Effect.gen(function* () {
    const { world, client } = yield* serve()
    expect((yield* wait(client.load("nope", cwd))).code).toBe(-32002)
    expect((yield* wait(client.request("session/new", { cwd: ".", mcpServers: [] }))).message).toMatch(/^cwd: /)
    const mcpServers = [{ name: "docs", command: "docs", args: [], env: [] }]
    expect(yield* wait(client.request("session/new", { cwd, mcpServers }))).toMatchObject({
      _meta: { keelson: { declinedMcpServers: ["docs"] } },
    })
    for (let made = 0; made < 100; made++) yield* world.sessions.create({ directory: cwd })
    const first = yield* wait(client.request("session/list", { cwd }))
    const second = yield* wait(client.request("session/list", { cwd, cursor: first.nextCursor }))
    expect(new Set([...first.sessions, ...second.sessions].map(({ sessionId }) => sessionId)).size).toBe(102)
    expect(second.nextCursor).toBeUndefined()
  }),
)

it.effect("an approval is put to the client with no always, and a wait for a result is announced", () =>
  Effect.gen(function* () {
    const input = Schema.Struct({})
    const refund = Tool.make({
      name: "refund",
      description: "Pays.",
      input,
      approval: true,
      run: () => Effect.succeed("paid"),
    })
    const { world, client, id } = yield* serve({
      tools: [refund, Tool.make({ name: "locate", description: "Finds.", input })],
    })
    const turn = client.prompt(id)
    yield* world.call(["refund", {}])
    yield* world.call(["locate", {}])
    yield* world.hear("call.deferred")
    const { id: requestID } = yield* world.hear("call.deferred")
    yield* world.sessions.submitResult(requestID, "Oslo")
    yield* world.say("done")
    expect(yield* wait(turn)).toEqual(ended)
    expect(client.asked.map(({ options }) => options.map(({ kind }) => kind))).toEqual([["allow_once", "reject_once"]])
    expect(client.text()).toContain("Waiting for the result of locate")
    expect(yield* world.sessions.timeline(id)).toContainEqual(
      expect.objectContaining({ outcome: "approved", by: "ACP client" }),
    )
  }),
)

it.effect("the modes are the agents that the host's function gives for the session", () =>
  Effect.gen(function* () {
    const resolve = ({ tenant = "host" }) => [{ name: tenant }, { name: "plan" }, { name: "helper", mode: "subagent" }]
    const agents = Layer.succeed(Agents, { all: [{ name: "" }], instructions: () => Effect.succeed(""), resolve })
    const { world, client } = yield* serve({ agents })
    const { id: sessionId } = yield* world.sessions.tenant("acme").create({ directory: cwd })
    const { modes } = yield* wait(client.load(sessionId, cwd))
    expect([modes.currentModeId, modes.availableModes.map(({ id }) => id)]).toEqual(["acme", ["acme", "plan"]])
    const choice = (modeId) => wait(client.request("session/set_mode", { sessionId, modeId }))
    expect([yield* choice("plan"), (yield* choice("host")).code]).toEqual([{}, -32602])
  }),
)
