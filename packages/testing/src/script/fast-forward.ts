/** Runs the test clock for as long as an effect waits. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/testing/TestClock"
import { effectOnly, theTestHost } from "../awaitable.js"
import { violation } from "./player.js"

const runClock = Effect.fnUntraced(function* (clock: TestClock.TestClock, limit: Duration.Duration) {
  const deadline = clock.currentTimeMillisUnsafe() + Duration.toMillis(limit)
  while (clock.currentTimeMillisUnsafe() < deadline) {
    const now = clock.currentTimeMillisUnsafe()
    // With no timer set, one may be about to be, so time creeps instead of leaping to the deadline.
    const next = clock.stateUnsafe().sleeps[0]?.[0] ?? now + 1
    yield* clock.setTime(Math.min(next, deadline))
  }
  return yield* violation(`Still waiting after ${Duration.format(limit)} on the test clock.`)
})

/** Jumps from timer to timer until `effect` ends, and fails the test if `limit` passes first. */
export const fastForward = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  limit: Duration.Input = "3 hours",
): Effect.Effect<A, E, R> =>
  effectOnly(
    "fastForward",
    theTestHost,
    TestClock.testClockWith((clock) =>
      typeof clock.stateUnsafe === "function"
        ? Effect.raceFirst(effect, runClock(clock, Duration.fromInputUnsafe(limit)))
        : violation("fastForward needs the test clock. Use it.effect, or provide TestClock.layer()."),
    ),
  )
