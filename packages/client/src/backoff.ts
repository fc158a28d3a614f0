/** How long to wait before trying a server again. */
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import * as Schedule from "effect/Schedule"
import { type ClientError, isTransient } from "./api.js"

/** In milliseconds: from a quarter of a second to ten, with jitter so that windows do not return all at once. */
export const backoff = (attempt: number): Effect.Effect<number> =>
  Effect.map(Random.next, (random) => Math.round(Math.min(250 * 2 ** (attempt - 1), 10_000) * (1 - random / 4)))

/** Repeats a call that is safe to repeat, while the server is unreachable or its storage is. */
export const persist = <A>(request: Effect.Effect<A, ClientError>, tries: number): Effect.Effect<A, ClientError> =>
  Effect.retry(request, {
    schedule: Schedule.modifyDelay(Schedule.recurs(tries - 1), ({ attempt }) => backoff(attempt)),
    while: isTransient,
  })
