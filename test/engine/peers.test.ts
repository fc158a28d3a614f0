/** What a cluster needs of the engine: commands from a node that does not own the run, and text from one that does. */
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Queue, Stream } from "effect"
import { RunState } from "keelson/engine"
import { makeWorld } from "./world.js"

const asPeer = Layer.effect(
  RunState,
  Effect.map(RunState.make, (runState) => ({ ...runState, standing: () => Effect.succeed({ _tag: "Peer" }) })),
)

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
