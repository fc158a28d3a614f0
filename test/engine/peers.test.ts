/** What a cluster needs of the engine: commands from a node that does not own the run, and text from one that does. */
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Queue, Stream } from "effect"
import { TestClock } from "effect/testing"
import { Journal, Presence, RunState } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { makeWorld, refusal } from "./world.js"

const peerOf = (owner) =>
  Layer.effect(
    RunState,
    Effect.map(RunState.make, (runState) => ({
      ...runState,
      ownership: () => Effect.succeed({ _tag: "Peer", ...owner }),
    })),
  )
const asPeer = peerOf({})

/** The world's first engine looks on, while a second runs a reply that has streamed "one ". */
const onlooker = Effect.gen(function* () {
  const [sent, delivered] = [yield* Queue.unbounded(), yield* Queue.unbounded()]
  const w = yield* makeWorld({ runState: asPeer, relay: { send: () => {}, incoming: Stream.fromQueue(delivered) } })
  const owner = yield* w.start({
    relay: { send: (relayed) => Queue.offerUnsafe(sent, relayed), incoming: Stream.never },
  })
  yield* owner.sessions.promptAsync(w.id, { text: "count" })
  const call = yield* w.nextCall
  const deliver = Effect.flatMap(Queue.take(sent), (relayed) => Queue.offer(delivered, relayed))
  yield* call.stream("one ")
  yield* deliver
  yield* w.hear("message.part.delta")
  const deltas = () =>
    w.heard.flatMap(({ type, properties }) => (type === "message.part.delta" ? [properties.delta] : []))
  return { ...w, call, deliver, deltas }
})

it.effect("relayed deltas add up to the stored text, even when the last comes after its commit", () =>
  Effect.gen(function* () {
    const w = yield* onlooker
    expect(yield* w.transcript()).toContain("assistant: one ")
    yield* w.call.say("two")
    yield* w.idle
    yield* w.deliver
    yield* w.send("next", { noReply: true })
    yield* w.hear("input.accepted")
    expect(w.deltas()).toEqual(["one ", "two"])
  }),
)

it.effect("a peer's redirect stops the owner's call, and the text that it could not store is taken back", () =>
  Effect.gen(function* () {
    const w = yield* onlooker
    expect((yield* w.send("stop, fix the login bug instead"))._tag).toBe("Redirected")
    yield* w.call.closed
    yield* w.say("fixed")
    yield* w.idle
    expect(w.count("message.part.removed")).toBe(1)
    expect((yield* w.sessions.timeline(w.id)).map(({ _tag }) => _tag)).not.toContain("Recovered")
  }),
)

/** A session with a long past, which the world's first engine leaves to a second. `reads` has the commits read since. */
const waitingAtPeer = Effect.gen(function* () {
  const w = yield* makeWorld({ runState: asPeer })
  const owner = yield* w.start()
  const { id } = yield* owner.sessions.create()
  for (let count = 0; count < 20; count++) yield* owner.sessions.promptAsync(id, { text: "note", noReply: true })
  const prompt = { text: "pay it", messageID: "mine" }
  const { seq } = yield* owner.sessions.promptAsync(id, prompt)
  const reads = []
  const read = (...range) =>
    Effect.tap(w.journal.read(...range), (commits) => Effect.sync(() => reads.push(...commits.map((one) => one.seq))))
  const storage = Layer.merge(Layer.succeed(Journal, { ...w.journal, read }), Presence.layerAlone)
  const { sessions } = yield* w.start({ storage })
  return { ...w, id, owner, waiter: sessions, prompt, seq, reads }
})

it.effect("a peer that waits for a turn reads none of the session's past, and gives what the owner gives", () =>
  Effect.gen(function* () {
    const { id, prompt, waiter, owner, ...w } = yield* waitingAtPeer
    const waits = yield* Effect.forkChild(
      Effect.all([waiter.prompt(id, prompt), waiter.settled(id, "mine")], { concurrency: 2 }),
    )
    yield* w.call(["pay"])
    yield* (yield* w.nextRun).finish("paid")
    yield* w.say("done")
    const [turn, settlement] = yield* Fiber.join(waits)
    expect([textOf(turn.message), settlement]).toEqual(["done", turn.settlement])
    expect(Math.min(...w.reads)).toBe(w.seq)
    expect(yield* waiter.prompt(id, prompt)).toEqual(turn)
    expect(yield* owner.sessions.prompt(id, prompt)).toEqual(turn)
    expect(yield* refusal(waiter.prompt(id, { ...prompt, text: "another" }))).toBe("MessageIDReused")
    expect(yield* refusal(waiter.settled(id, "unknown"))).toBe("NotFound")
  }),
)

it.effect("a peer's wait ends when its session is deleted", () =>
  Effect.gen(function* () {
    const { id, waiter, journal, nextCall } = yield* waitingAtPeer
    yield* nextCall
    const waits = yield* Effect.forkChild(refusal(waiter.settled(id, "mine")), { startImmediately: true })
    const { info, seq } = yield* journal.head(id)
    yield* journal.remove({ sessionID: id, seq: seq + 1, at: 0, events: [{ _tag: "Deleted", info }] })
    expect(yield* Fiber.join(waits)).toBe("SessionNotFound")
  }),
)

it.effect.each([
  { command: "abort", hasDied: true, reaps: true },
  { command: "redirect", hasDied: true, reaps: true },
  { command: "steer", hasDied: true, reaps: false },
  { command: "abort", hasDied: false, reaps: false },
])("a peer's $command reaps a call ($reaps) when its owner has died ($hasDied)", ({ command, hasDied, reaps }) =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("pay it")
    yield* w.call(["pay"])
    const run = yield* w.nextRun
    if (hasDied) yield* w.crash
    const { sessions } = yield* w.start({ runState: peerOf({ hasDied: Effect.succeed(hasDied) }) })
    const delivery = command === "steer" ? "steer" : "interrupt"
    yield* command === "abort" ? sessions.abort(w.id) : sessions.promptAsync(w.id, { text: "next", delivery })
    expect(w.reaped).toEqual(reaps ? [run.context.id] : [])
  }),
)

it.effect.each(["settled", "prompt"])("%s on an owner waits for an input of which it has yet to hear", (method) =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ runState: asPeer })
    const owner = yield* w.start({ deaf: true })
    yield* owner.sessions.promptAsync(w.id, { text: "first" })
    const call = yield* w.nextCall
    const prompt = { text: "second", messageID: "mine", delivery: "queue" }
    yield* w.sessions.promptAsync(w.id, prompt)
    const wait =
      method === "settled"
        ? owner.sessions.settled(w.id, "mine")
        : Effect.map(owner.sessions.prompt(w.id, prompt), ({ settlement }) => settlement)
    const waiting = yield* Effect.forkChild(wait, { startImmediately: true })
    yield* call.say("one")
    yield* w.say("two")
    expect((yield* Fiber.join(waiting))._tag).toBe("Answered")
  }),
)

it.effect("a peer's abort reaps the call of an owner that still looked alive", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("pay it")
    yield* w.call(["pay"])
    const run = yield* w.nextRun
    yield* w.crash
    let looks = 0
    const { sessions } = yield* w.start({ runState: peerOf({ hasDied: Effect.sync(() => looks++ > 0) }) })
    yield* sessions.abort(w.id)
    expect(w.reaped).toEqual([])
    yield* TestClock.adjust("1 second")
    expect(w.reaped).toEqual([run.context.id])
  }),
)

it.effect("a timer fires though the node that has its shard does not serve its project", () =>
  Effect.gen(function* () {
    const withNoShard = Effect.map(RunState.make, (runState) => ({
      ...runState,
      ownership: (_id, _owner, anywhere) => Effect.succeed({ _tag: anywhere ? "Gone" : "Peer" }),
    }))
    const w = yield* makeWorld({ runState: Layer.effect(RunState, withNoShard) })
    yield* w.sessions.schedule(w.id, { text: "report" }, { at: 10_000 })
    yield* TestClock.adjust("11 seconds")
    expect(yield* w.unansweredCalls).toBe(0)
    yield* TestClock.adjust("4 seconds")
    expect((yield* w.nextCall).last).toContain("report")
  }),
)
