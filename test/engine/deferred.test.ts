/** Calls that wait for someone else: approvals, and results from outside. */
import { expect, it } from "@effect/vitest"
import { Effect, Latch, Schema } from "effect"
import { TestClock } from "effect/testing"
import { Tool } from "keelson/engine"
import { makeWorld, refusal } from "./world.js"

const deskWith = Effect.fnUntraced(function* (options = {}) {
  const paid = []
  const refund = Tool.make({
    name: "refund",
    description: "",
    input: Schema.Struct({ cents: Schema.Int }),
    approval: ({ cents }) => cents > 100,
    expiresAfter: "2 minutes",
    run: ({ cents }) => Effect.sync(() => `paid ${paid[paid.push(cents) - 1]}`),
  })
  const locate = Tool.make({ name: "locate", description: "", input: Schema.Struct({}) })
  const w = yield* makeWorld({ tools: [refund, locate], ...options })
  const defer = Effect.fnUntraced(function* (...calls) {
    yield* w.send("help me")
    yield* w.call(...calls)
    return yield* w.hear("call.deferred")
  })
  const thank = Effect.andThen(w.send("thanks"), Effect.tap(w.say("It is with a manager."), w.idle))
  return { ...w, paid, defer, thank }
})
const large = ["refund", { cents: 500 }]

it.effect("only a call that needs approval waits, with its arguments, across a crash, and runs once as approved", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    const { id } = yield* w.defer(["refund", { cents: 5 }], large)
    expect(yield* w.journal.head(w.id)).toMatchObject({
      asleep: true,
      owner: undefined,
      status: { waiting: "approval" },
    })
    yield* w.crash
    const { sessions } = yield* w.start()
    expect((yield* sessions.requests()).approvals).toMatchObject([
      { id, sessionID: w.id, tool: "refund", input: { cents: 500 } },
    ])
    expect(yield* refusal(sessions.decide(id, { approved: true, input: { cents: "much" } }))).toBe("InvalidInput")
    expect(yield* refusal(sessions.decide(id, { approved: "no" }))).toBe("InvalidInput")
    expect(yield* refusal(sessions.submitResult(id, "paid"))).toBe("NotFound")
    yield* sessions.decide(id, { approved: true, by: "the manager", input: { cents: 300 } })
    expect(yield* refusal(sessions.decide(id, { approved: true }))).toBe("NotFound")
    expect([(yield* w.nextCall).last, w.paid]).toEqual(["refund → paid 5\nrefund → paid 300", [5, 300]])
    expect(yield* sessions.timeline(w.id)).toContainEqual(
      expect.objectContaining({ outcome: "approved", by: "the manager" }),
    )
  }),
)

it.effect("a refusal and an expiry are the call's error, and the run goes on", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    yield* w.sessions.decide((yield* w.defer(large)).id, { approved: false, reason: "too much" })
    expect((yield* w.call(large)).last).toMatch(/refused.*too much/)
    const { id } = yield* w.hear("call.deferred")
    yield* TestClock.adjust("121 seconds")
    expect([(yield* w.nextCall).last, w.paid]).toEqual([expect.stringContaining("expired"), []])
    expect(yield* refusal(w.sessions.decide(id, { approved: true }))).toBe("NotFound")
  }),
)

it.effect("a new message is answered and dismisses nothing, and the approved call's result comes later, once", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    const { id } = yield* w.defer(large)
    expect((yield* w.thank).texts.slice(-2)).toEqual([expect.stringContaining("Pending"), "thanks"])
    yield* w.shutDown
    const { sessions } = yield* w.start()
    yield* sessions.decide(id, { approved: true })
    const told = yield* w.say("It is paid.")
    expect([told.texts.join().match(/paid 500/g), told.request.messages.at(-1).role, w.paid]).toEqual([
      ["paid 500"],
      "user",
      [500],
    ])
    expect((yield* sessions.requests(w.id)).approvals).toEqual([])
  }),
)

it.effect(
  "an approval that comes while the model works runs even if that model then fails, when nothing holds it",
  () =>
    Effect.gen(function* () {
      const w = yield* deskWith()
      const { id } = yield* w.defer(large)
      yield* w.send("thanks", { delivery: "steer" })
      const call = yield* w.nextCall
      yield* w.sessions.decide(id, { approved: true })
      yield* call.fail({ _tag: "AuthFailed", stage: "response", message: "No." })
      expect((yield* w.nextCall).texts.slice(-2)).toEqual([expect.stringContaining("paid 500"), "thanks"])
    }),
)

it.effect.each(["abort", "redirect"])("an %s withdraws a call, in its step or after it", (how) =>
  Effect.gen(function* () {
    for (const later of [false, true]) {
      const w = yield* deskWith()
      const { id } = yield* w.defer(large)
      if (later) yield* w.thank
      yield* how === "abort" ? w.sessions.abort(w.id) : w.send("stop")
      expect((yield* w.hear("call.resolved")).outcome).toBe("withdrawn")
      expect(yield* refusal(w.sessions.decide(id, { approved: true }))).toBe("NotFound")
    }
  }),
)

it.effect("a tool with no run is answered from outside, in its step or by a report", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    yield* w.defer(["locate"], ["locate"])
    yield* w.hear("call.deferred")
    const [first, second] = (yield* w.sessions.requests()).calls
    yield* w.sessions.submitResult(first.id, { city: "Oslo" })
    expect((yield* w.thank).texts.at(-2)).toMatch(/{"city":"Oslo"}\nlocate → Pending/)
    yield* w.sessions.submitResult(second.id, "Bergen")
    expect((yield* w.nextCall).last).toContain("Bergen")
    expect(yield* refusal(w.sessions.submitResult(second.id, "again"))).toBe("NotFound")
  }),
)

it.effect("a subagent that waits for approval does not keep its parent from a new message", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    yield* w.send("help me")
    yield* w.call(["task", { description: "d", prompt: "refund it", subagent_type: "general" }])
    yield* w.call(large)
    const { id, rootID } = yield* w.hear("call.deferred")
    expect([rootID, (yield* w.thank).last]).toEqual([w.id, "thanks"])
    yield* w.sessions.decide(id, { approved: true })
    expect((yield* w.say("REFUNDED")).last).toBe("refund → paid 500")
    expect((yield* w.nextCall).last).toContain("REFUNDED")
  }),
)

const callsOf = (w, page = {}) =>
  Effect.map(w.sessions.messages(w.id, page), ({ messages }) =>
    messages.flatMap(({ parts }) => parts.flatMap(({ tool, state }) => (tool ? `${tool} ${state.status}` : []))),
  )

it.effect.each([
  [true, "refund completed"],
  [false, "refund error"],
])("people see one call, pending until it ends, on any page (approved: %s)", ([approved, shown]) =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    const { id } = yield* w.defer(large)
    const before = (yield* w.thank).texts
    expect(yield* callsOf(w)).toEqual(["refund pending"])
    yield* w.sessions.decide(id, { approved })
    expect((yield* w.say("noted")).texts.slice(0, before.length)).toEqual(before)
    yield* w.idle
    const { next } = yield* w.sessions.messages(w.id, { limit: 3 })
    expect([yield* callsOf(w), yield* callsOf(w, { before: next })]).toEqual([[shown], [shown]])
  }),
)

it.effect("the model has cancel_call only while a call is pending, and ends the one that it names", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    const offers = ({ request }) => request.tools.some(({ name }) => name === "cancel_call")
    yield* w.defer(["locate"], ["locate"])
    yield* w.hear("call.deferred")
    yield* w.send("only the second")
    const asked = yield* w.nextCall
    yield* asked.call(["cancel_call", { id: asked.texts[1].match(/prt_\w+/)[0] }])
    const next = yield* w.call(["cancel_call"])
    expect([offers(asked), offers(next), next.texts.join()]).toEqual([
      true,
      true,
      expect.stringContaining("Ended: locate"),
    ])
    expect([offers(yield* w.nextCall), (yield* w.sessions.requests()).calls]).toEqual([false, []])
  }),
)

const task = (more = {}) => ["task", { description: "d", prompt: "CHILD", subagent_type: "general", ...more }]

it.effect("a message is answered when a subagent waits for approval only afterwards", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    yield* w.send("help me")
    yield* w.call(task())
    const child = yield* w.nextCall
    yield* w.send("your hours?", { delivery: "steer" })
    yield* child.call(large)
    expect((yield* w.nextCall).last).toBe("your hours?")
  }),
)

it.effect("a task ends only once its subagent's own background work has been answered", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    yield* w.send("help me")
    yield* w.call(task())
    yield* w.call(task({ prompt: "LEAF", background: true }))
    const calls = [yield* w.nextCall, yield* w.nextCall]
    yield* calls.find(({ last }) => last !== "LEAF").say("waiting")
    yield* w.hear("session.idle")
    yield* calls.find(({ last }) => last === "LEAF").say("FOUND")
    expect((yield* w.say("PASSED ON")).last).toContain("FOUND")
    expect((yield* w.nextCall).last).toContain("PASSED ON")
  }),
)

it.effect.each(["own", "passed", "subagent's"])(
  "a person's wait withdraws no %s approval, and its outcome is answered",
  (whose) =>
    Effect.gen(function* () {
      const w = yield* deskWith()
      yield* w.send("help me")
      if (whose === "subagent's") yield* w.call(task())
      yield* w.call(large)
      const { id } = yield* w.hear("call.deferred")
      if (whose === "passed") yield* w.thank
      yield* w.send("wait")
      yield* Effect.andThen(w.say("I will wait."), w.idle)
      yield* w.sessions.decide(id, { approved: true })
      if (whose === "subagent's") yield* w.say("paid 500")
      expect((yield* w.nextCall).last).toContain("paid 500")
    }),
)

it.effect("a running call keeps its place when a hundred before it are approved", () =>
  Effect.gen(function* () {
    const [ran, release] = [[], Latch.makeUnsafe()]
    const run = ({ number }) =>
      Effect.andThen(
        Effect.sync(() => ran.push(number)),
        release.await,
      )
    const input = Schema.Struct({ number: Schema.Finite })
    const ship = Tool.make({ name: "ship", description: "Ships.", input, approval: true, parallel: true, run })
    const w = yield* makeWorld({ tools: [ship] })
    yield* w.send("ship them")
    yield* w.call(...Array.from({ length: 101 }, (_, number) => ["ship", { number }]))
    const waiting = yield* Effect.replicateEffect(w.hear("call.deferred"), 101)
    for (const { id } of waiting.toReversed()) yield* w.sessions.decide(id, { approved: true })
    yield* release.open
    yield* w.nextCall
    expect(ran.toSorted((a, b) => a - b)).toEqual(Array.from({ length: 101 }, (_, number) => number))
  }),
)

it.effect("a person's reply passes a waiting call and answers its prompt, and the call still runs once approved", () =>
  Effect.gen(function* () {
    const w = yield* deskWith()
    const { id } = yield* w.defer(large)
    const [asked] = (yield* w.sessions.messages(w.id)).messages
    const { info } = yield* w.sessions.append(w.id, { author: "Grace", text: "I am looking at it." })
    expect(yield* w.sessions.settled(w.id, asked.info.id)).toEqual({ _tag: "Answered", replyID: info.id })
    expect(yield* w.sessions.status(w.id)).toEqual({ type: "idle" })
    yield* w.sessions.decide(id, { approved: true })
    expect((yield* w.nextCall).texts.slice(-2)).toEqual([
      expect.stringContaining("paid 500"),
      expect.stringContaining("I am looking at it."),
    ])
  }),
)
