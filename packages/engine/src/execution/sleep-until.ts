/** A wait that is stored as the time at which it ends. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"

/** Timers stop while a machine sleeps and cannot span weeks, so a long wait looks at the clock again now and then. */
const longestSleepMs = 60_000

/** Ends at `until`, or once it has slept for as long as was left. So a clock that is set back does not stretch it. */
export const sleepUntil = (until: number, began: number): Effect.Effect<void> => {
  const sleep = (mostMs: number): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const left = Math.min(until - now, mostMs)
      const nap = Math.min(left, longestSleepMs)
      return left <= 0 ? Effect.void : Effect.andThen(Effect.sleep(nap), sleep(left - nap))
    })
  return sleep(until - began)
}
