/** How long to wait before trying a server again. */
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { type ClientError, isTransient } from "./api.js"

/** In milliseconds: from a quarter of a second to ten, with jitter so that windows do not return all at once. */
export const backoff = (attempt: number): Effect.Effect<number> =>
  Effect.map(Random.next, (random) => Math.round(Math.min(250 * 2 ** (attempt - 1), 10_000) * (1 - random / 4)))

/** Repeats a call that is safe to repeat, while the server is unreachable or its storage is. */
export const persist = <A>(
  request: Effect.Effect<A, ClientError>,
  tries: number,
  attempt = 1,
): Effect.Effect<A, ClientError> =>
  Effect.catch(request, (error) =>
    attempt < tries && isTransient(error)
      ? Effect.flatMap(backoff(attempt), (wait) => Effect.delay(persist(request, tries, attempt + 1), wait))
      : Effect.fail(error),
  )
