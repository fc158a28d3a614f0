import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { makeWorld, rateLimited, refusal } from "./world.js"

it.effect("scheduled prompts come once, in order and as if queued, and can be listed and withdrawn", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.start()
    const plan = (text, at) => w.sessions.schedule(w.id, { text, messageID: text }, { at })
    const [late, gone] = [yield* plan("late", new Date(9_000)), yield* plan("gone", 5_000), yield* plan("soon", 3_000)]
    expect((yield* plan("late", 9_000))._tag).toBe("Duplicate")
    expect(yield* refusal(plan("late", 8_000))).toBe("MessageIDReused")
    expect(yield* refusal(plan("never", "tomorrow"))).toBe("InvalidInput")
    yield* w.sessions.withdraw(w.id, gone.messageID)
    expect((yield* w.sessions.scheduled(w.id)).map(({ messageID }) => messageID)).toEqual(["soon", "late"])
    yield* TestClock.adjust("2 seconds")
    expect([yield* w.unansweredCalls, yield* w.sessions.status(w.id)]).toEqual([0, { type: "idle" }])
    yield* TestClock.adjust("8 seconds")
    expect([(yield* w.say("one")).last, (yield* w.say("two")).last]).toEqual(["soon", "late"])
    expect([(yield* w.ending(late))._tag, (yield* w.ending(gone))._tag]).toEqual(["Answered", "Withdrawn"])
    yield* TestClock.adjust("5 seconds")
    expect(yield* w.unansweredCalls).toBe(0)
  }),
)

it.effect("a prompt whose time passed while the host was down comes at the start", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.sessions.schedule(w.id, { text: "follow up" }, { at: 60_000 })
    yield* w.crash
    yield* TestClock.adjust("3 days")
    yield* w.start()
    expect((yield* w.nextCall).last).toBe("follow up")
  }),
)

it.effect("a long wait to retry is slept through, and no sweep looks at it", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("go")
    yield* w.fail(rateLimited(120))
    yield* w.retrying
    expect([yield* w.journal.list({ awake: true }), (yield* w.journal.head(w.id)).wakeAt]).toEqual([[], 120_000])
    yield* TestClock.adjust("120 seconds")
    expect((yield* w.nextCall).last).toBe("go")
  }),
)
