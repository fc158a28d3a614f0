/** Work that a store does by itself while it is open. */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"

/** Neither a server nor another process follows a test's clock. */
export const inRealTime = Effect.provideService(Clock.Clock, Clock.Clock.defaultValue())

/** Runs `round` again and again until the scope closes, with a pause after each. A defect is logged and ends one round. */
export const keepGoing = <R>(what: string, round: Effect.Effect<unknown, never, R>, pause: Duration.Input) =>
  round.pipe(
    Effect.catchDefect((defect) => Effect.logError(`${what} met a defect, and starts again.`, Cause.die(defect))),
    Effect.repeat(Schedule.spaced(pause)),
    Effect.forkScoped,
  )
