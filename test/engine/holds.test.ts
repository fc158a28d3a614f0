/** The model reads a person before anything is written, and no message waits long. */
import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { TestClock } from "effect/testing"
import { SessionControl, Tool } from "keelson/engine"
import { makeWorld } from "./world.js"

const remark = "that's the live database"
const task = (extra = {}) => ["task", { description: "look", prompt: "CHILD", subagent_type: "general", ...extra }]
const refund = Tool.make({
  name: "refund",
  description: "",
  input: Schema.Struct({}),
  approval: true,
  run: () => Effect.succeed("refunded"),
})

it.effect.each([
  [remark, "Not run yet"],
  ["这是生产库", "Not run yet"],
  ["thanks, and add a test", "Not run yet"],
  ["continue", "echo → written"],
])("a write that is on its way when %j comes", ([text, shown]) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("migrate")
    const call = yield* w.nextCall
    yield* w.send(text)
    yield* call.call(["echo", { text: "written" }])
    expect((yield* w.call(["echo", { text: "again" }])).texts.join("\n")).toContain(shown)
    expect((yield* w.nextCall).last).toBe("echo → again")
  }),
)

it.effect.each([false, true])("a subagent reads the message before it writes (background: %s)", (background) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("migrate")
    yield* w.call(task({ background }))
    const calls = yield* Effect.replicateEffect(w.nextCall, background ? 2 : 1)
    yield* w.send(remark)
    yield* calls.find(({ last }) => last === "CHILD").call(["echo", { text: "written" }])
    const told = yield* w.call(["echo", { text: "again" }])
    expect(told.texts.slice(-2)).toEqual([expect.stringContaining("Not run yet"), expect.stringContaining(remark)])
    expect((yield* w.nextCall).last).toBe("echo → again")
  }),
)

/** Gives the model call that is reading the message. */
const approveWhileReading = Effect.fnUntraced(function* (w, message) {
  yield* w.send("refund it")
  yield* w.call(["refund"])
  yield* w.hear("session.status", ({ status }) => status.waiting)
  const [{ id }] = (yield* w.sessions.requests(w.id)).approvals
  yield* w.send(message)
  const reading = yield* w.nextCall
  yield* w.sessions.decide(id, { approved: true })
  return reading
})

it.effect("an approval stands, and its call starts once the model has read the message", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ tools: [refund] })
    const reading = yield* approveWhileReading(w, "how long will it take?")
    const statusOf = Effect.map(w.sessions.messages(w.id), ({ messages }) =>
      messages.flatMap(({ parts }) => parts).find(({ tool }) => tool === "refund"),
    )
    yield* TestClock.adjust("1 second")
    expect((yield* statusOf).state.status).not.toBe("completed")
    yield* reading.say("a day")
    expect((yield* w.nextCall).last).toContain("refunded")
  }),
)

it.effect("an approved call does not start if the step that was to read the message fails", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ tools: [refund] })
    const reading = yield* approveWhileReading(w, "that is the wrong order")
    yield* reading.fail({ status: 401, message: "Invalid API key." })
    yield* w.idle
    yield* w.send("are you there?")
    const told = (yield* w.nextCall).texts.join("\n")
    expect(told).toContain("Not run. A new message from the user came first")
    expect(told).not.toContain("refunded")
  }),
)

const badKey = { status: 401, message: "Invalid API key." }

/** A refund waits, the user objects, and that turn fails. */
const failUnread = Effect.fnUntraced(function* (w) {
  yield* w.send("refund it")
  yield* w.call(["refund"])
  yield* w.hear("session.status", ({ status }) => status.waiting)
  const [{ id }] = (yield* w.sessions.requests(w.id)).approvals
  yield* w.send("that is the wrong order")
  yield* w.fail(badKey)
  yield* w.idle
  return id
})

const refundState = (w) =>
  Effect.map(
    w.sessions.messages(w.id),
    ({ messages }) => messages.flatMap(({ parts }) => parts).find(({ tool }) => tool === "refund").state,
  )

it.effect.each(["replies", "cancels", "fails"])("a call approved after that failure waits for a model that %s", (how) =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ tools: [refund] })
    yield* w.sessions.decide(yield* failUnread(w), { approved: true })
    const reading = yield* w.nextCall
    expect(reading.texts.join("\n")).toContain("that is the wrong order")
    expect(reading.texts.join("\n")).not.toContain("refunded")
    if (how === "fails") yield* Effect.andThen(reading.fail(badKey), w.idle)
    else
      yield* Effect.andThen(
        how === "cancels" ? reading.call(["cancel_call", {}]) : reading.say("It is right."),
        w.nextCall,
      )
    expect(yield* refundState(w)).toMatchObject(
      how === "replies" ? { output: "refunded" } : { error: expect.stringContaining("Not run") },
    )
  }),
)

it.effect("a call that is approved while the failed turn is retried waits for the reading too", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ tools: [refund] })
    const id = yield* failUnread(w)
    yield* w.sessions.retry(w.id)
    const reading = yield* w.nextCall
    yield* w.sessions.decide(id, { approved: true })
    yield* TestClock.adjust("1 second")
    expect((yield* refundState(w)).status).not.toBe("completed")
    yield* reading.call(["cancel_call", {}])
    yield* w.nextCall
    expect((yield* refundState(w)).error).toContain("Not run")
  }),
)

it.effect.each(["retry", "append"])("a message that %s has answered holds nothing any more", (way) =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ tools: [refund] })
    const id = yield* failUnread(w)
    if (way === "append") yield* w.sessions.append(w.id, { author: "Ann", text: "It is right." })
    else yield* Effect.all([w.sessions.retry(w.id), w.say("It is right."), w.idle])
    yield* w.sessions.decide(id, { approved: true })
    expect((yield* w.nextCall).texts.join("\n")).toContain("refunded")
  }),
)

it.effect("a background subagent is shown a message whose turn has failed before it writes", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("migrate")
    yield* w.call(task({ background: true }))
    const calls = yield* Effect.replicateEffect(w.nextCall, 2)
    yield* calls.find(({ last }) => last !== "CHILD").say("started")
    yield* w.idle
    yield* w.send(remark)
    yield* w.fail(badKey)
    yield* w.idle
    yield* calls.find(({ last }) => last === "CHILD").call(["echo", { text: "written" }])
    const told = (yield* w.nextCall).texts.join("\n")
    expect(told).toContain(remark)
    expect(told).not.toContain("echo → written")
  }),
)

/** A child and its background child are both about to reply when the remark comes, and the child is shown it. */
const twoDeep = Effect.fnUntraced(function* (w) {
  yield* w.send("migrate")
  yield* w.call(task({ background: true }))
  const byTask = Effect.map(Effect.replicateEffect(w.nextCall, 2), (calls) =>
    calls.toSorted((a, b) => Number(a.last === "CHILD") - Number(b.last === "CHILD")),
  )
  const [root, first] = yield* byTask
  yield* first.call(task({ background: true }))
  const [child, grandchild] = yield* byTask
  yield* root.say("started")
  yield* w.send(remark)
  const rootReading = yield* w.nextCall
  yield* child.call(["echo", { text: "written" }])
  expect((yield* w.nextCall).last).toContain(remark)
  return { rootReading, grandchild }
})

it.effect.each([false, true])("a subagent two deep is shown a message once (the root has read it: %s)", (hasRead) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const { rootReading, grandchild } = yield* twoDeep(w)
    if (hasRead) yield* Effect.andThen(rootReading.say("noted"), TestClock.adjust("1 second"))
    yield* grandchild.call(["echo", { text: "written" }])
    const told = yield* w.call(["echo", { text: "again" }])
    expect(told.texts.slice(-2)).toEqual([expect.stringContaining("Not run yet"), expect.stringContaining(remark)])
    expect(told.last.match(/has just sent/g)).toHaveLength(1)
    expect((yield* w.nextCall).last).toBe("echo → again")
  }),
)

const behindALongCall = Effect.fnUntraced(function* (w, delivery?) {
  yield* w.send("migrate")
  yield* w.call(["pay"], ["echo", { text: "next" }])
  const running = yield* w.nextRun
  yield* w.send(remark, { delivery })
  yield* TestClock.adjust("9 seconds")
  expect(yield* w.unansweredCalls).toBe(0)
  yield* TestClock.adjust("1 second")
  const reading = yield* w.nextCall
  expect(reading.texts.slice(-2)).toEqual([expect.stringMatching(/pay → .*pending[^]*echo → Not run/i), remark])
  return { running, reading }
})

it.effect.each(["auto", "steer"])("after ten seconds a message is answered, and the call goes on (%s)", (delivery) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const { running, reading } = yield* behindALongCall(w, delivery)
    yield* reading.say("it is a copy")
    yield* running.finish("migrated")
    expect((yield* w.say("done")).last).toContain("migrated")
    yield* w.idle
  }),
)

it.effect("the model ends the long call, even behind a call that waits for it", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const { running, reading } = yield* behindALongCall(w)
    yield* reading.call(["echo", { text: "restore" }], ["cancel_call"])
    yield* running.ended
    expect((yield* w.nextCall).texts.join("\n")).toMatch(/echo → restore\ncancel_call → Ended: pay/)
  }),
)

it.effect("the wait is an option, and a crash does not renew it", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ control: SessionControl.layerWith({ patience: "2 minutes" }) })
    yield* w.send("migrate")
    yield* w.call(["look"])
    yield* w.nextRun
    yield* w.send(remark)
    yield* TestClock.adjust("1 minute")
    yield* w.crash
    yield* w.start()
    yield* w.nextRun
    expect(yield* w.unansweredCalls).toBe(0)
    yield* TestClock.adjust("1 minute")
    expect((yield* w.nextCall).last).toBe(remark)
  }),
)
