import { expect, it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { TestClock } from "effect/testing"
import { drain, sessionID, snapshot, standIn, stored } from "./harness.js"

it.effect("heartbeats keep a stream; silence ends it, and the next resumes from the cursor", () =>
  Effect.gen(function* () {
    const { client, stream, streams } = yield* standIn()
    yield* stream.send(stored(7, 1, "session.idle"))
    for (let beat = 0; beat < 5; beat++) {
      yield* TestClock.adjust("24 seconds")
      yield* stream.send({ id: "evt", type: "server.heartbeat", properties: {} })
    }
    expect(client.getSnapshot().connection.type).toBe("live")
    yield* TestClock.adjust("25 seconds")
    yield* drain
    expect(client.getSnapshot().connection).toMatchObject({ attempt: 1, reason: "The server fell silent" })
    expect(stream.signal.aborted).toBe(true)
    yield* TestClock.adjust(250)
    expect((yield* Queue.take(streams)).after).toBe("j:7.1")
  }),
)

it.effect("waits double up to ten seconds, also when each connection is greeted and then cut", () =>
  Effect.gen(function* () {
    const world = yield* standIn()
    let { stream } = world
    for (const longest of [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]) {
      yield* stream.cut
      const wait =
        world.client.getSnapshot().connection.next - (yield* Effect.clockWith((clock) => clock.currentTimeMillis))
      expect(wait).toBeGreaterThanOrEqual(longest * 0.75)
      expect(wait).toBeLessThanOrEqual(longest)
      yield* TestClock.adjust(wait - 1)
      expect(yield* Queue.size(world.streams)).toBe(0)
      yield* TestClock.adjust(1)
      stream = yield* Queue.take(world.streams)
      yield* stream.greet()
    }
  }),
)

it.effect("a snapshot that never comes shows as failed, and is asked for again", () =>
  Effect.gen(function* () {
    const { client, nextSnapshot, view } = yield* standIn()
    yield* client.open(sessionID)
    yield* nextSnapshot
    yield* TestClock.adjust("31 seconds")
    expect(view()).toMatchObject({ type: "failed", problem: { tag: "Unreachable" } })
    yield* (yield* nextSnapshot).reply(snapshot(1))
    expect(view().type).toBe("ready")
  }),
)
