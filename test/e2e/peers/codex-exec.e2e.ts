/** The engine drives the real `codex exec`, which talks to a scripted model. */
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Deferred, Effect } from "effect"
import { codexBackend } from "keelson/codex"
import { textOf } from "keelson/protocol"
import { call, failWith, FakeProvider, hang, say, usage } from "keelson/testing"
import { makeWorld } from "../../engine/world.js"
import { codexHome } from "./codex-home.js"

const setUp = Effect.fnUntraced(function* (script) {
  const provider = yield* FakeProvider.make(script)
  const { codex, repository, env } = codexHome(provider.baseURL)
  const agents = () => [
    { name: "codex", backend: codexBackend({ name: "codex", command: [codex], sandbox: "workspace-write", env }) },
  ]
  const world = yield* makeWorld({ agents: agents(), workspace: repository })
  let { sessions } = world
  const { id } = yield* sessions.create({ directory: repository })
  const send = (text, extra = {}) => sessions.promptAsync(id, { text, agent: "codex", ...extra })
  const settled = ({ messageID }) => sessions.settled(id, messageID)
  return {
    provider,
    env,
    send,
    settled,
    ask: (text, extra = {}) => Effect.flatMap(send(text, extra), settled),
    lastReply: () => Effect.map(sessions.messages(id), ({ messages }) => messages.at(-1)),
    restart: Effect.gen(function* () {
      yield* world.shutDown
      sessions = (yield* world.start({ agents: agents() })).sessions
    }),
  }
})

const textsOf = ({ messages }) => messages.map(({ text }) => text)

it.live("keeps Codex's thread across a restart, and counts each turn's own tokens", () =>
  Effect.gen(function* () {
    const { provider, ask, lastReply, restart } = yield* setUp([
      call("exec_command", { cmd: "echo from the shell" }),
      [say("First."), usage({ input: 100, output: 10 })],
      [say("Second."), usage({ input: 7, cacheRead: 90, output: 3, reasoning: 2 })],
    ])
    expect(yield* ask("--help $(id)")).toMatchObject({ _tag: "Answered" })
    const tool = (yield* lastReply()).parts.find(({ type }) => type === "tool")
    expect(tool).toMatchObject({ tool: "bash", state: { output: expect.stringContaining("from the shell") } })

    yield* restart
    expect(yield* ask("and again")).toMatchObject({ _tag: "Answered" })
    const reply = yield* lastReply()
    expect(textOf(reply)).toBe("Second.")
    expect(reply.info.tokens).toMatchObject({ input: 7, output: 3, reasoning: 2, cache: { read: 90 } })
    expect(textsOf(yield* provider.called(3))).toEqual(expect.arrayContaining(["--help $(id)", "First.", "and again"]))
  }),
)

it.live("cancels Codex's turn at a redirect, and goes on in the same thread", () =>
  Effect.gen(function* () {
    const { provider, send, settled, lastReply } = yield* setUp([hang(), say("Login fixed.")])
    const first = yield* send("rewrite the parser")
    yield* provider.called(1)
    const second = yield* send("stop, fix the login bug instead")
    expect(second._tag).toBe("Redirected")
    yield* provider.cancelled(1)
    expect(yield* settled(first)).toMatchObject({ _tag: "Superseded" })
    expect(yield* settled(second)).toMatchObject({ _tag: "Answered" })
    expect(textOf(yield* lastReply())).toBe("Login fixed.")
    expect(textsOf(yield* provider.called(2))).toContain("rewrite the parser")
  }),
)

it.live("saves a failed turn with its status, and does not send it again", () =>
  Effect.gen(function* () {
    const { ask, lastReply } = yield* setUp([failWith({ status: 502, body: { error: { message: "No upstream" } } })])
    expect(yield* ask("hello")).toMatchObject({ _tag: "Failed" })
    const reply = yield* lastReply()
    expect(reply.info.error.data).toMatchObject({ tag: "ServerError", stage: "turn", status: 502 })
    expect(textOf(reply)).toBe("")
  }),
)

it.live("fails, and calls no model, when Codex has lost the thread", () =>
  Effect.gen(function* () {
    const { ask, lastReply, env } = yield* setUp([say("Hello.")])
    yield* ask("hello")
    rmSync(join(env.CODEX_HOME, "sessions"), { recursive: true })
    expect(yield* ask("again")).toMatchObject({ _tag: "Failed" })
    expect((yield* lastReply()).info.error.data.message).toMatch(/thread/)
  }),
)

it.live("gives Codex an image, in a new thread and in a resumed one", () =>
  Effect.gen(function* () {
    const { provider, ask } = yield* setUp([say("A dot."), say("Another.")])
    const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    const parts = [{ type: "file", mime: "image/png", url: `data:image/png;base64,${pixel}` }]
    for (const turn of [1, 2]) {
      expect(yield* ask(undefined, { parts })).toMatchObject({ _tag: "Answered" })
      expect(JSON.stringify((yield* provider.called(turn)).raw).match(/"input_image"/g)).toHaveLength(turn)
    }
  }),
)

it.live("can resume a thread whose first turn was cancelled as it began", () =>
  Effect.gen(function* () {
    const reply = ({ last }) => (last === "second" ? say("Here.") : hang())
    const provider = yield* FakeProvider.make([reply, reply], { strict: false })
    const { codex, repository, env } = codexHome(provider.baseURL)
    const backend = codexBackend({ name: "codex", command: [codex], env })
    const opened = yield* Deferred.make()
    const turn = (text, resume?) =>
      backend.turn({
        id: crypto.randomUUID(),
        directory: repository,
        content: [{ type: "text", text }],
        resume,
        sending: Effect.void,
        opened: (id) => Deferred.succeed(opened, id),
        say: () => Effect.void,
      })
    const thread = yield* Effect.raceFirst(turn("first"), Deferred.await(opened))
    expect(yield* turn("second", thread)).toMatchObject({ reason: "stop" })
  }),
)
