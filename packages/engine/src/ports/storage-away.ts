/** Waiting out a journal that is unavailable. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"

/** It tries every second in the end, so this says so about once a minute. */
const triesBetweenWarnings = 60

const untilStorageIsBack = Schedule.min([Schedule.exponential("50 millis"), Schedule.spaced("1 second")]).pipe(
  Schedule.tap(({ attempt, input }) =>
    attempt % triesBetweenWarnings === 1
      ? Effect.logWarning(`Storage is unavailable, and a run waits for it. ${String(input)}`)
      : Effect.void,
  ),
)

/** A result is kept in memory for as long as storage is away, so the run carries on when it is back. */
export const whileStorageIsAway = <A, E extends { readonly _tag: string }>(
  effect: Effect.Effect<A, E>,
  isAway: (error: E) => boolean = ({ _tag }) => _tag === "StorageUnavailable",
): Effect.Effect<A, E> =>
  // The schedule is set up only after a failure, which keeps it off the path of every commit.
  Effect.catchIf(effect, isAway, () => Effect.retry(effect, { schedule: untilStorageIsBack, while: isAway }))
