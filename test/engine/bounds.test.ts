import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ProviderFault } from "keelson/engine"
import { makeWorld } from "./world.js"

const long = (length) => "x".repeat(length)
const file = { type: "file", mime: "text/plain", url: "data:text/plain,hello" }
const rules = Array.from({ length: 2_000 }, () => ({ permission: "bash", pattern: "ls *", action: "allow" }))

it.effect.each([
  ["title", (w) => w.sessions.create({ title: long(5_000) })],
  ["title", (w) => w.sessions.update(w.id, { title: "語".repeat(2_000) })],
  ["directory", (w) => w.sessions.create({ directory: `/${long(5_000)}` })],
  ["permission", (w) => w.sessions.create({ permission: rules })],
  ["permission", (w) => w.sessions.update(w.id, { permission: rules })],
  ["tools", (w) => w.send("hi", { tools: { [long(70_000)]: false } })],
  ["parts[0].mime", (w) => w.send("hi", { parts: [{ ...file, mime: long(300) }] })],
  ["parts[0].filename", (w) => w.send("hi", { parts: [{ ...file, filename: long(5_000) }] })],
  ["parts", (w) => w.send("hi", { parts: Array.from({ length: 10_001 }, () => file) })],
  ["parts", (w) => w.send("hi", { system: long(17 * 1024 * 1024) })],
  ["parts", (w) => w.send("hi", { parts: [{ type: "text", text: "a", metadata: { a: long(17 * 1024 * 1024) } }] })],
  ["answers", (w) => w.sessions.replyQuestion("que_1", [[long(2 * 1024 * 1024)]])],
])("an oversized %s is refused with its limit, and nothing is stored", ([field, act]) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const before = yield* w.journal.position
    const { message } = yield* Effect.flip(act(w))
    expect(message.split(":")[0]).toBe(field)
    expect(message).toMatch(/over the limit of \d+/)
    expect(yield* w.journal.position).toBe(before)
  }),
)

it.effect.each([1e308, Infinity, Number.NaN, -5])("a provider's count of %d tokens is taken as not reported", (input) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    for (const text of ["one", "two"]) {
      const outcome = yield* w.send(text)
      yield* (yield* w.nextCall).say("done", { input, output: 3, reasoning: 0, cache: { read: input, write: 0 } })
      expect((yield* w.ending(outcome))._tag).toBe("Answered")
    }
    expect((yield* w.sessions.get(w.id)).tokens).toEqual({
      input: 0,
      output: 6,
      reasoning: 0,
      cache: { read: 0, write: 0 },
    })
  }),
)

it.effect.each(["9".repeat(20), "9".repeat(400), "1e300"].map((wait) => [wait.length, wait]))(
  "a Retry-After of %d characters ends in a failure whose times are real dates",
  ([, wait]) =>
    Effect.gen(function* () {
      const w = yield* makeWorld()
      const outcome = yield* w.send("hello")
      const body = { error: { code: "insufficient_quota", message: `Try again in ${wait} seconds.` } }
      yield* w.fail(new ProviderFault({ stage: "response", status: 429, headers: { "retry-after": wait }, body }))
      const { failure } = yield* w.ending(outcome)
      expect(failure._tag).toBe("QuotaExhausted")
      expect(new Date((failure.resetAt ?? 0) + (failure.retryAfterMs ?? 0)).getFullYear()).toBeLessThan(2100)
    }),
)
