import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { httpFault, makeWorld, todo } from "./world.js"

const tokens = { input: 10, output: 5, reasoning: 0, cache: { read: 0, write: 0 } }
const finish = (reason) => ({ type: "finish", reason, tokens })
const text = (words) => ({ type: "text", text: words })
const reply = (w, ...events) => Effect.tap(w.nextCall, (call) => call.send(...events))
const nextAttempt = (w) => Effect.andThen(w.retrying, TestClock.adjust("5 seconds"))
const task = ["task", { description: "look", prompt: "look", subagent_type: "scout" }]
const scouting = (steps) => ({ agents: [{ name: "build" }, { name: "scout", mode: "subagent", steps }] })

it.effect.each([
  { kind: "empty", events: [finish("stop")] },
  { kind: "only thought", events: [{ type: "reasoning", text: "hm" }, text(" \n"), finish("stop")] },
  { kind: "malformed", events: [text("I will call"), finish("malformed")] },
])("a reply that is $kind is tried three times, paid for, and no answer", ({ events }) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const outcome = yield* w.send("go")
    for (const isLast of [false, false, true]) {
      yield* reply(w, ...events)
      if (!isLast) yield* nextAttempt(w)
    }
    expect((yield* w.ending(outcome)).failure._tag).toBe("IncompleteReply")
    expect((yield* w.sessions.get(w.id)).tokens.input).toBe(30)
  }),
)

it.effect("a call that the provider could not parse is tried again", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const outcome = yield* w.send("go")
    yield* w.fail(httpFault(400, { message: "Failed to call a function.", code: "tool_use_failed" }))
    yield* nextAttempt(w)
    yield* w.say("done")
    expect((yield* w.ending(outcome))._tag).toBe("Answered")
  }),
)

it.effect("an empty last reply ends a turn that has spoken, and a subagent reports those words", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(scouting())
    yield* w.send("go")
    yield* w.call(task)
    const call = { type: "tool-call", callID: "c", name: "echo", arguments: '{"text":"x"}' }
    yield* reply(w, text("FINDINGS"), call, finish("stop"))
    yield* reply(w, finish("stop"))
    expect((yield* w.nextCall).last).toMatch(/state="completed">\nFINDINGS/)
  }),
)

it.effect("an answer cut by the output limit is kept, and passes neither for an answer nor for a report", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(scouting())
    const outcome = yield* w.send("go")
    yield* w.call(task)
    yield* reply(w, text("HALF"), finish("length"))
    expect((yield* reply(w, text("also half"), finish("length"))).last).toMatch(/failed[^]*output limit[^]*HALF/)
    expect((yield* w.ending(outcome)).failure).toMatchObject({ _tag: "IncompleteReply", rule: "output-limit" })
    expect(yield* w.transcript()).toContain("assistant: also half")
  }),
)

it.effect("a call cut by the output limit does not run with no arguments", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("go")
    yield* reply(w, { type: "tool-call", callID: "c", name: "pay", arguments: "" }, finish("length"))
    expect((yield* w.nextCall).last).toContain("output limit")
  }),
)

it.effect("a cut summary replaces nothing, and a shorter one is asked for", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("the name is HERON")
    yield* w.say("noted")
    yield* w.idle
    const compacting = yield* Effect.forkChild(w.sessions.compact(w.id))
    yield* reply(w, text("The user beg"), finish("length"))
    yield* nextAttempt(w)
    expect((yield* w.say("WHOLE")).last).toMatch(/noted[^]*at most 600 words/)
    yield* Fiber.join(compacting)
    yield* w.send("next")
    expect((yield* w.nextCall).texts[0]).toMatch(/<summary>\nWHOLE\n/)
  }),
)

it.effect("the last step may call no tool, and its report reaches the parent as unfinished work", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(scouting(2))
    yield* w.send("go")
    yield* w.call(task)
    expect((yield* w.call(["echo", { text: "x" }])).request.toolChoice).toBeUndefined()
    const last = yield* w.say("FINDINGS")
    expect([last.request.toolChoice, last.last]).toEqual(["none", expect.stringContaining("last step")])
    expect((yield* w.nextCall).last).toMatch(/state="incomplete"[^]*FINDINGS/)
  }),
)

it.effect("a step limit that leaves todos open is a failure", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ limits: { stepsPerTurn: 2 } })
    const outcome = yield* w.send("go")
    yield* w.call(["todowrite", { todos: [todo("rest")] }])
    yield* w.say("so far")
    expect((yield* w.ending(outcome)).failure._tag).toBe("StepLimitReached")
  }),
)
