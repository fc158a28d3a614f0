/** Which agent, model and terms a turn runs under. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { makeWorld, other, refusal, spentQuota } from "./world.js"

it.effect("a queued prompt's agent applies when its turn starts, and never if it is withdrawn", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("look", { agent: "plan" })
    const first = yield* w.nextCall
    yield* w.sessions.withdraw(w.id, (yield* w.send("no", { agent: "build", delivery: "queue" })).messageID)
    yield* w.send("build it", { agent: "build", delivery: "queue" })
    expect((yield* w.send("also the tests")).agent).toBe("plan")
    yield* first.say("one")
    expect((yield* w.say("two")).request.system).toContain("planning")
    expect((yield* w.nextCall).request.system).not.toContain("planning")
    expect((yield* w.sessions.get(w.id)).agent).toBe("build")
  }),
)

it.effect("a prompt's system text lasts across a steer, ends with the turn, and is part of its content", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("help", { system: "HOUSE", messageID: "m" })
    const first = yield* w.nextCall
    expect(yield* refusal(w.send("help", { system: "OTHER", messageID: "m" }))).toBe("MessageIDReused")
    yield* w.send("also be brief")
    yield* w.send("later", { delivery: "queue" })
    yield* first.say("one")
    expect((yield* w.say("two")).request.system).toContain("HOUSE")
    expect((yield* w.nextCall).request.system).not.toContain("HOUSE")
  }),
)

it.effect("one model's spent quota fails neither a prompt for another, nor the queue after a switch", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const spent = yield* w.send("work")
    const first = yield* w.nextCall
    const queued = yield* w.send("later", { delivery: "queue" })
    const switched = yield* w.send("also use this one", { model: other })
    yield* first.fail(spentQuota())
    expect([(yield* w.say("one")).modelID, (yield* w.say("two")).modelID]).toEqual(["other", "other"])
    const endings = yield* Effect.forEach([spent, switched, queued], (outcome) => w.ending(outcome))
    expect(endings.map(({ _tag }) => _tag)).toEqual(["Failed", "Answered", "Answered"])
  }),
)

it.effect("a background report does not renew the step limit, and a person's message does", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ limits: { stepsPerTurn: 3 } })
    yield* w.send("go")
    yield* w.call(["task", { description: "d", prompt: "CHILD", subagent_type: "general", background: true }])
    const calls = [yield* w.nextCall, yield* w.nextCall]
    yield* calls.find(({ last }) => last !== "CHILD").say("waiting")
    yield* w.idle
    yield* calls.find(({ last }) => last === "CHILD").say("report")
    expect((yield* w.say("done")).request.toolChoice).toBe("none")
    yield* w.idle
    yield* w.send("more")
    expect((yield* w.nextCall).request.toolChoice).toBeUndefined()
  }),
)
