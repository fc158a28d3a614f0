import { expect, it } from "@effect/vitest"
import { Effect, Queue, Schema, Stream } from "effect"
import { Tool } from "keelson/engine"
import { makeWorld } from "./world.js"

const secret = "made-up-key-0123456789"
const outputOf = ({ part }) => (part.state?.status === "running" ? part.state.metadata?.output : undefined)

const printing = Effect.fnUntraced(function* (options = {}) {
  const contexts = yield* Queue.unbounded()
  const run = (_, context) => Effect.andThen(Queue.offer(contexts, context), Effect.never)
  const tools = [Tool.make({ name: "print", description: "", input: Schema.Struct({}), run })]
  const w = yield* makeWorld({ tools, secrets: [secret], ...options })
  yield* w.send("work")
  yield* w.call(["print"])
  const { showOutput } = yield* Queue.take(contexts)
  const show = (text) =>
    Effect.andThen(showOutput(text), Effect.map(w.hear("message.part.updated", outputOf), outputOf))
  return { ...w, show }
})

it.effect("output is published and in snapshots, bounded, and never stored", () =>
  Effect.gen(function* () {
    const w = yield* printing()
    const { seq } = yield* w.sessions.snapshot(w.id)
    expect(yield* w.show(`${"x".repeat(50_000)}end`)).toMatch(/^…x{8189}end$/)
    expect(yield* w.show("one\n")).toBe("one\n")
    const after = yield* w.sessions.snapshot(w.id)
    expect([after.seq, outputOf({ part: after.messages.at(-1).parts[0] })]).toEqual([seq, "one\n"])
  }),
)

it.effect("a secret is hidden while it arrives, and where the output is cut", () =>
  Effect.gen(function* () {
    const w = yield* printing()
    expect(yield* w.show(`key=${secret.slice(0, 15)}`)).toBe("key=[redacted]")
    expect(yield* w.show(secret + "x".repeat(8180))).not.toContain("789")
  }),
)

it.effect("another engine passes output on, but none that comes after the call's result", () =>
  Effect.gen(function* () {
    const [sent, incoming] = [[], yield* Queue.unbounded()]
    const w = yield* printing({ relay: { send: (relayed) => sent.push(relayed), incoming: Stream.never } })
    const peer = yield* w.start({ relay: { send: () => {}, incoming: Stream.fromQueue(incoming) } })
    const heard = yield* Stream.toQueue(yield* peer.sessions.subscribe(), { capacity: "unbounded" })
    const until = Effect.fnUntraced(function* (holds) {
      const events = [yield* Queue.take(heard)]
      while (!holds(events.at(-1))) events.push(yield* Queue.take(heard))
      return events.flatMap(({ properties }) => (properties.part && outputOf(properties)) || [])
    })
    yield* w.show("one")
    const [output] = sent
    yield* Queue.offer(incoming, output)
    expect(yield* until(({ type }) => type === "message.part.updated")).toEqual(["one"])
    yield* w.sessions.abort(w.id)
    yield* until(({ type }) => type === "session.idle")
    yield* w.send("more")
    yield* (yield* w.nextCall).stream("text")
    yield* w.hear("message.part.delta")
    yield* Queue.offerAll(incoming, [output, sent.at(-1)])
    expect(yield* until(({ type }) => type === "message.part.delta")).toEqual([])
  }),
)
