import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { makeWorld, refusal } from "./world.js"

it.effect("a cut model call is made again, below the inputs that were waiting", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("long job")
    yield* (yield* w.nextCall).stream("half")
    yield* w.send("also add tests")
    yield* w.crash
    const { sessions } = yield* w.start()
    yield* w.say("finished")
    expect((yield* w.ending(started, sessions))._tag).toBe("Answered")
    expect(yield* w.transcript(sessions)).toEqual(["user: long job", "user: also add tests", "assistant: finished"])
  }),
)

it.effect("a tool that had started is reaped and reported, and not run again", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("pay")
    yield* w.call(["pay"])
    const run = yield* w.nextRun
    yield* w.crash
    yield* w.start()
    expect((yield* w.nextCall).last).toContain("Outcome unknown")
    expect([w.reaped, yield* w.unfinishedRuns]).toEqual([[run.context.id], 0])
  }),
)

it.effect("a tool that is safe to repeat runs again", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("look")
    yield* w.call(["look"])
    yield* w.nextRun
    yield* w.crash
    yield* w.start()
    yield* (yield* w.nextRun).finish("seen")
    expect((yield* w.nextCall).last).toBe("look → seen")
  }),
)

it.effect("an abort is final", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("long job")
    yield* w.nextCall
    yield* w.sessions.abort(w.id)
    yield* w.crash
    yield* w.start()
    yield* TestClock.adjust("5 seconds")
    expect(yield* w.unansweredCalls).toBe(0)
  }),
)

it.effect("shutdown is neither an abort nor a crash", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("long job")
    let engine = w
    for (let restarts = 0; restarts < 5; restarts++) {
      yield* w.nextCall
      yield* engine.shutDown
      engine = yield* w.start()
    }
    yield* w.say("finished")
    expect((yield* w.ending(started, engine.sessions))._tag).toBe("Answered")
  }),
)

it.effect("three crashes without progress close the run", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("long job")
    let engine = w
    for (let crashes = 0; crashes < 3; crashes++) {
      yield* w.nextCall
      yield* engine.crash
      engine = yield* w.start()
    }
    expect((yield* w.ending(started, engine.sessions)).failure).toMatchObject({
      _tag: "Interrupted",
      rule: "crash-loop",
    })
  }),
)

it.effect("a run that was down for over an hour waits for a person", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("long job")
    yield* w.nextCall
    yield* w.crash
    yield* TestClock.adjust("61 minutes")
    const { sessions } = yield* w.start()
    expect((yield* w.ending(started, sessions)).failure).toMatchObject({ _tag: "Interrupted", rule: "downtime" })
    expect(yield* w.unansweredCalls).toBe(0)
  }),
)

it.effect("waiting for a person is not downtime, and the request keeps its id", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ permission: [{ permission: "pay", pattern: "*", action: "ask" }] })
    yield* w.send("pay")
    yield* w.call(["pay"])
    const asked = yield* w.hear("permission.asked")
    yield* w.crash
    yield* TestClock.adjust("3 days")
    const { sessions } = yield* w.start()
    expect((yield* sessions.requests()).permissions).toEqual([asked])
    yield* sessions.replyPermission(asked.id, "once")
    expect((yield* w.nextRun).name).toBe("pay")
  }),
)

it.effect("a live run is left alone, and taken within a second of its owner's death", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("long job")
    yield* w.nextCall
    const { sessions } = yield* w.start()
    yield* TestClock.adjust("10 seconds")
    expect(yield* w.unansweredCalls).toBe(0)
    expect((yield* Effect.flip(sessions.promptAsync(w.id, { text: "hi" }))).message).toContain(w.self)
    expect(yield* refusal(sessions.abort(w.id))).toBe("OwnedElsewhere")
    yield* w.crash
    yield* TestClock.adjust("1 second")
    expect((yield* w.nextCall).last).toBe("long job")
  }),
)

it.effect("an owner that was replaced cannot write", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const frozen = yield* w.start({ deaf: true })
    const started = yield* frozen.sessions.promptAsync(w.id, { text: "pay" })
    const stale = yield* w.nextCall
    yield* frozen.presumeDead
    expect(yield* w.sessions.recover(w.id)).toBe(true)
    yield* stale.call(["pay"])
    yield* stale.closed
    yield* w.say("by the new owner")
    yield* w.ending(started)
    expect(yield* w.transcript(frozen.sessions)).toEqual(["user: pay", "assistant: by the new owner"])
    expect(yield* w.unfinishedRuns).toBe(0)
  }),
)

it.effect("only a host that serves the run recovers it unasked", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("long job")
    yield* w.nextCall
    yield* w.crash
    yield* w.start({ workspace: "/another" })
    const { sessions } = yield* w.start({ autoRecover: false })
    yield* TestClock.adjust("5 seconds")
    expect(yield* w.unansweredCalls).toBe(0)
    expect(yield* sessions.recover(w.id)).toBe(true)
    expect((yield* sessions.timeline(w.id)).map(({ _tag }) => _tag)).toEqual([
      "Input",
      "RunStarted",
      "Step",
      "Recovered",
      "Step",
    ])
  }),
)

it.effect("a resent prompt recovers its run, and an abort of a long-dead run is an abort", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const prompt = { text: "long job", messageID: "key" }
    const started = yield* w.sessions.promptAsync(w.id, prompt)
    yield* w.nextCall
    yield* w.crash
    const second = yield* w.start({ autoRecover: false })
    expect((yield* second.sessions.promptAsync(w.id, prompt))._tag).toBe("Duplicate")
    yield* w.nextCall
    yield* second.crash
    yield* TestClock.adjust("2 hours")
    const { sessions } = yield* w.start({ workspace: "/another" })
    expect((yield* Effect.flip(sessions.promptAsync(w.id, { text: "hi" }))).message).toContain("/project")
    expect(yield* sessions.abort(w.id)).toBe(true)
    expect((yield* w.ending(started, sessions))._tag).toBe("Aborted")
  }),
)
