import { expect, it } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { TestClock } from "effect/testing"
import { makeWorld, rateLimited } from "./world.js"

const day = 24 * 60 * 60 * 1000

for (const restart of [false, true]) {
  it.effect(`a clock set back does not stretch a retry's wait${restart ? ", across a restart" : ""}`, () =>
    Effect.gen(function* () {
      const steady = yield* Clock.Clock
      let offset = 2 * day
      const date = () => steady.currentTimeMillisUnsafe() + offset
      const clock = Object.create(steady, {
        currentTimeMillisUnsafe: { value: date },
        currentTimeMillis: { value: Effect.sync(date) },
        sleep: { value: (duration) => steady.sleep(duration) },
      })
      const onClock = Effect.provideService(Clock.Clock, clock)
      const w = yield* onClock(makeWorld())
      yield* w.send("go")
      yield* w.fail(rateLimited(20))
      const wait = (yield* w.retrying).next - date()
      yield* TestClock.adjust(1)
      offset -= day
      if (restart) yield* Effect.andThen(w.shutDown, onClock(w.start()))
      yield* TestClock.adjust(wait - 1000)
      expect(yield* w.unansweredCalls).toBe(0)
      yield* TestClock.adjust(1000)
      expect((yield* w.nextCall).last).toBe("go")
    }),
  )
}
