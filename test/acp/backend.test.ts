import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { expect, it, vi } from "vitest"
import { fromRpcError } from "../../packages/acp/src/backend/failures.js"
import { acpBackend } from "../../packages/acp/src/backend/index.js"
import { scratch } from "../config/scratch.js"
import { outsideHost } from "./backend-host.js"

vi.setConfig({ testTimeout: 30_000 })

const token = "tok-9f8e7d6c5b4a"
const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout.toString())

const fake = ({ QUIRK = "", backend = {}, ...agent } = {}) => {
  const LOG = join(scratch({ log: "" }).directory, "log")
  const command = [process.execPath, join(import.meta.dirname, "backend-agent.ts")]
  const environment = { LOG, QUIRK, AGENT_TOKEN: token }
  const log = () => Bun.JSONL.parse(readFileSync(LOG, "utf8"))
  const config = { ...agent, backend: { type: "acp", command, environment, ...backend } }
  return {
    ...outsideHost(config, { KEELSON_SERVER_PASSWORD: "host-password" }),
    log,
    methods: () => log().flatMap(({ method }) => method ?? []),
    running: () => log().filter(({ pid }) => pid && isRunning(pid)),
  }
}

it.each([
  ["", "session/load"],
  ["resumes", "session/resume"],
])("a restart opens the agent's session again, and its history is no part of the reply (%s)", async (QUIRK, method) => {
  const agent = fake({ QUIRK })
  expect(await agent.ask("say one")).toMatchObject({ _tag: "Answered", text: "one" })
  expect(await agent.ask("say two")).toMatchObject({ _tag: "Answered", text: "two" })
  expect(agent.methods().slice(3)).toEqual(["initialize", method, "session/prompt"])
  expect(agent.running()).toEqual([])
})

it("an agent that cannot load its session is not given a new one", async () => {
  const agent = fake({ QUIRK: "forgetful" })
  await agent.ask("say one")
  expect((await agent.ask("say two")).failure).toMatchObject({ _tag: "InvalidRequest", stage: "session/load" })
  expect(agent.methods().slice(3)).toEqual(["initialize"])
})

it("the agent gets its model and its own variables, and none of the host's secrets", async () => {
  const agent = fake({ model: "b" })
  await agent.ask("say hi")
  expect(agent.log().find(({ params }) => params?.configId).params).toMatchObject({ configId: "m", value: "b" })
  expect(agent.log()[0].env.AGENT_TOKEN).toBe(token)
  expect(agent.log()[0].env).not.toHaveProperty("KEELSON_SERVER_PASSWORD")
})

it("reasoning, diffs and plans are stored", async () => {
  const [{ parts }, todos] = await fake().run(({ ask, sessions, id }) => Effect.all([ask("work"), sessions.todos(id)]))
  expect(parts).toMatchObject([
    { type: "reasoning", text: "hmm" },
    {
      tool: "edit",
      state: { input: { filePath: "/a.txt" }, metadata: { diff: expect.stringContaining("-old\n+new") } },
    },
  ])
  expect(todos).toMatchObject([{ content: "edit", status: "completed" }])
})

it.each([
  ["late", { _tag: "Answered", text: "afterwards" }],
  ["stop cancelled", { _tag: "Aborted" }],
  ["stop refusal", { failure: { _tag: "ContentFiltered" } }],
  ["pretend", { text: "", failure: { message: "High demand.", undiagnosed: true } }],
  ["junk", { failure: { stage: "prompt", detailCode: "malformed_answer" } }],
  ["die", { failure: { _tag: "StreamInterrupted", message: expect.stringMatching(/code 3: out of memory/) } }],
])("a turn that goes as %s ends accordingly, and is sent once", async (prompt, ending) => {
  const agent = fake()
  expect(await agent.ask(prompt)).toMatchObject(ending)
  expect(agent.methods()).toEqual(["initialize", "session/new", "session/prompt"])
})

it("an agent that is missing or never answers fails before the prompt", async () => {
  const missing = await fake({ backend: { command: ["/no/such/agent"] } }).ask("say hi")
  expect(missing.failure).toMatchObject({ stage: "connect", message: expect.stringContaining("/no/such/agent") })
  const mute = fake({ QUIRK: "mute", backend: { timeout: 300 } })
  expect((await mute.ask("say hi")).failure).toMatchObject({ stage: "initialize", detailCode: "timeout" })
  expect(mute.running()).toEqual([])
})

it("each command of a line is judged by the session's rules", async () => {
  const agent = fake({ permission: { bash: { "echo *": "allow", "touch *": "deny" } } })
  expect((await agent.ask("run echo hi")).text).toBe("allow_once!")
  expect((await agent.ask("run echo hi && touch a")).text).toBe("reject_once!")
})

it.each(["rejection", "abort"])("a person's %s cancels the request and the turn", async (act) => {
  const agent = fake()
  const ending = await agent.run(
    Effect.fnUntraced(function* ({ send, hear, sessions, id, ending }) {
      const sent = yield* send("run touch a")
      const asked = yield* hear(({ type }) => type === "permission.asked")
      yield* act === "abort" ? sessions.abort(id) : sessions.replyPermission(asked.value.properties.id, "reject")
      return yield* ending(sent)
    }),
  )
  expect(ending._tag).toBe("Aborted")
  expect(agent.methods()).toContain("session/cancel")
  expect(agent.log().find(({ result }) => result).result).toEqual({ outcome: { outcome: "cancelled" } })
})

it("a redirect cancels the turn and ends all that it started", async () => {
  const agent = fake()
  const ending = await agent.run(({ send, hear, ask }) =>
    send("hang").pipe(
      Effect.andThen(hear((event) => JSON.stringify(event).includes("working"))),
      Effect.andThen(ask("stop, do this instead")),
    ),
  )
  expect(ending).toMatchObject({ _tag: "Answered", text: "do this instead" })
  expect(agent.methods().slice(2, 6)).toEqual(["session/prompt", "session/cancel", "initialize", "session/load"])
  expect(agent.running()).toEqual([])
})

it("recovery ends the agent that a dead host left", async () => {
  const id = crypto.randomUUID()
  const orphan = spawn("sleep", ["600"], { detached: true, env: { PATH: process.env.PATH, KEELSON_ACP_TURN_ID: id } })
  const exit = once(orphan, "exit")
  await Effect.runPromise(acpBackend({ name: "a", transport: { command: "a" } }).reap({ id }))
  expect(await exit).toEqual([null, "SIGKILL"])
})

it("inspect tells two bare errors apart after a restart, without the agent, secrets or payloads", async () => {
  const agent = fake()
  for (const detailCode of ["first_cause", "second_cause", undefined]) {
    const data = detailCode && { detailCode, retryable: true, requestId: "req_1", turnId: token, dump: "payload" }
    await agent.ask(`fail ${JSON.stringify({ code: -32603, message: "Internal error", data })}`)
  }
  const before = agent.log()
  const shown = agent
    .inspect()
    .replaceAll(/^ +text .*$/gm, "")
    .replaceAll(/^Title.*$/gm, "")
  const details = [
    /stage +prompt/,
    /code +-32603/,
    /code +first_cause/,
    /code +second_cause/,
    /hint +true/,
    /id +req_1/,
  ]
  for (const detail of [...details, /turnId +\S/]) expect(shown).toMatch(detail)
  expect(shown.match(/undiagnosed/g)).toHaveLength(1)
  expect(shown).not.toMatch(new RegExp(`${token}|payload`))
  expect(agent.log()).toEqual(before)
  expect(agent.methods().filter((method) => method === "session/prompt")).toHaveLength(3)
})

it.each([
  [-32000, undefined, { _tag: "AuthFailed", undiagnosed: undefined }],
  [-32603, { codexErrorInfo: "usageLimitExceeded" }, { _tag: "QuotaExhausted", detailCode: "usageLimitExceeded" }],
  [
    -32603,
    { codex_error_info: { too_many: { http_status_code: 429 } } },
    { _tag: "RateLimited", detailCode: "too_many" },
  ],
  [-32603, { errorName: "APIError" }, { _tag: "UnknownFailure", detailCode: "APIError" }],
  [-32603, { details: "no rollout" }, { message: "Error: no rollout", undiagnosed: true }],
  [-32002, { sessionId: "s" }, { _tag: "InvalidRequest", ids: { sessionId: "s" } }],
])("error %i with %j is read for its details", (code, data, failure) => {
  expect(fromRpcError("prompt", { code, message: "Error", data })).toMatchObject(failure)
})

it("an endpoint is reached with its headers, and a refusal is named", async () => {
  const results = {
    initialize: { protocolVersion: 1 },
    "session/new": { sessionId: "s" },
    "session/prompt": { stopReason: "end_turn", usage: { inputTokens: 8, outputTokens: 5 } },
  }
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request, self) =>
      request.headers.get("x-key") === token && self.upgrade(request) ? undefined : new Response("", { status: 401 }),
    websocket: {
      message: (socket, frame) => {
        const { id, method } = JSON.parse(String(frame))
        socket.send(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }))
      },
    },
  })
  const ask = (headers) =>
    outsideHost({ backend: { type: "acp", endpoint: `ws://127.0.0.1:${server.port}`, headers } }).ask("hi")
  expect((await ask({ "x-key": token }))._tag).toBe("Answered")
  expect((await ask({})).failure).toMatchObject({ _tag: "AuthFailed", stage: "connect", status: 401 })
})

it("a Codex backend is started from the config", async () => {
  const { failure } = await outsideHost({ backend: { type: "codex", command: ["/no/such/codex"] } }).ask("hi")
  expect(failure.message).toContain("/no/such/codex")
})
