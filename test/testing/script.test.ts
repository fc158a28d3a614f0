import { assert, expect, it } from "@effect/vitest"
import { Cause, Clock, Effect, Exit, Fiber, Schema } from "effect"
import { Tool } from "keelson/engine"
import {
  call,
  cut,
  delay,
  delegate,
  fail,
  failWith,
  fastForward,
  gate,
  hang,
  say,
  TestSession,
  think,
  usage,
} from "keelson/testing"

const echo = Tool.make({
  name: "echo",
  description: "echo",
  input: Schema.Struct({ text: Schema.String }),
  run: ({ text }) => Effect.succeed(text),
})

it.effect("a redirect cancels the step in flight", () =>
  Effect.gen(function* () {
    const { session, model } = yield* TestSession.make([hang(), say("done")])
    yield* session.promptAsync("rewrite the parser")
    yield* model.called(1)
    const outcome = yield* session.promptAsync("stop, fix the login bug instead")
    assert.strictEqual(outcome._tag, "Redirected")
    yield* model.cancelled(1)
  }),
)

it.effect("a computed step reads a tool's result", () =>
  Effect.gen(function* () {
    const script = [
      [think("hm"), call("echo", { text: "ping" })],
      ({ last }) => [say("heard ", last), usage({ input: 7 })],
    ]
    const { session } = yield* TestSession.make(script, { tools: [echo] })
    const { message } = yield* session.prompt("go")
    expect(message.info).toMatchObject({ tokens: { input: 7 } })
    expect((yield* session.transcript).at(-1)).toBe("assistant: heard ping")
  }),
)

it.effect("a gate holds a reply half-way", () =>
  Effect.gen(function* () {
    const { session, model } = yield* TestSession.make([[say("one "), gate("more"), say("two")]])
    const outcome = yield* session.promptAsync("count")
    yield* fastForward(Effect.sleep("1 minute"))
    expect(yield* session.transcript).toEqual(["user: count", "assistant: one "])
    yield* model.open("more")
    yield* session.settled(outcome)
    expect(yield* session.transcript).toEqual(["user: count", "assistant: one two"])
  }),
)

it.effect("an hour of backoff passes on the test clock", () =>
  Effect.gen(function* () {
    const limited = fail("RateLimited", { retryAfter: "10 minutes" })
    const { session } = yield* TestSession.make([
      ...Array(6).fill(limited),
      [say("lost"), cut()],
      [delay("1 minute"), say("done")],
    ])
    yield* fastForward(session.prompt("go"))
    expect(Math.floor((yield* Clock.currentTimeMillis) / 60_000)).toBe(61)
    expect(yield* session.transcript).toEqual(["user: go", "assistant: done"])
  }),
)

it.effect("a raw reply is judged by the engine", () =>
  Effect.gen(function* () {
    const body = { error: { code: "insufficient_quota" } }
    const { session } = yield* TestSession.make([failWith({ status: 429, headers: { "X-Request-Id": "r1" }, body })])
    expect((yield* session.prompt("go")).settlement).toMatchObject({
      failure: { _tag: "QuotaExhausted", requestID: "r1" },
    })
  }),
)

it.effect("each subagent follows its own script", () =>
  Effect.gen(function* () {
    const { session, model } = yield* TestSession.make({
      steps: [[delegate("find the bug"), delegate("read the docs")], say("done")],
      subagents: { "read the docs": [say("all read")], "find the bug": [say("line 4")] },
    })
    yield* session.prompt("find the bug, please")
    const results = (yield* model.called(4)).messages.filter(({ role }) => role === "tool")
    expect(results.map(({ text }) => text)).toEqual([
      expect.stringContaining("line 4"),
      expect.stringContaining("all read"),
    ])
  }),
)

it.effect("a crash stores nothing more, and a restart finishes the run", () =>
  Effect.gen(function* () {
    const { session, model, journal, crash, restart } = yield* TestSession.make([hang(), say("back")])
    const outcome = yield* session.promptAsync("go")
    yield* model.called(1)
    const before = yield* journal.position
    yield* crash
    expect(yield* journal.position).toBe(before)
    yield* restart
    expect((yield* session.settled(outcome))._tag).toBe("Answered")
  }),
)

const prompt = ({ session }) => session.prompt("go")
const promptThen = (wait) => (kit) => Effect.andThen(kit.session.promptAsync("go"), wait(kit))
const throwing = () => assert.fail("no such prompt")

it.effect.each([
  ["an unused step", [say("a"), say("b")], prompt, 'Step 2 of the script was never used: say("b").'],
  [
    "a call beyond the script",
    [],
    prompt,
    'Call 1 goes beyond the script, which has 0 steps. Its last message is "go".',
  ],
  ["a call beyond the script, during a wait of its own", [], promptThen(() => Effect.never), "Call 1 goes beyond"],
  ["a computed step that throws", [throwing], prompt, "no such prompt"],
  ["a wait for a call that cannot come", [], ({ model }) => model.called(1), "Call 1 will never come"],
  ["a call that was not cancelled", [say("a")], promptThen(({ model }) => model.cancelled(1)), "was not cancelled"],
  ["a mistyped gate", [gate("a")], ({ model }) => model.open("b"), 'no gate named "b"'],
  ["a beat after the end", [[hang(), say("a")]], prompt, "nothing can follow hang()"],
  ["a wait that time does not end", [hang()], (kit) => fastForward(prompt(kit), "1 minute"), "Still waiting after 1m"],
] as const)("the test fails on %s", ([, script, story, message]) =>
  Effect.gen(function* () {
    const exit = yield* Fiber.await(
      yield* Effect.forkChild(Effect.scoped(Effect.flatMap(TestSession.make(script), story))),
    )
    expect(Exit.isFailure(exit) && Cause.pretty(exit.cause)).toContain(message)
  }),
)
