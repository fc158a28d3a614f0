/** A test framework awaits what a test returns. An Effect that is awaited does nothing, and the test would pass. */
import * as Effect from "effect/Effect"

export type Awaitable<A, E> = Effect.Effect<A, E> & PromiseLike<A>

const onAwait = <A, E, R, B>(effect: Effect.Effect<A, E, R>, start: () => Promise<B>) => {
  let started: Promise<B> | undefined
  const then: PromiseLike<B>["then"] = (resolve, reject) => (started ??= start()).then(resolve, reject)
  return Object.assign(
    Effect.suspend(() => effect),
    { then },
  )
}

/** The same function, whose Effect also runs when it is awaited. */
export const awaitable =
  <Args extends ReadonlyArray<unknown>, A, E>(make: (...args: Args) => Effect.Effect<A, E>) =>
  (...args: Args): Awaitable<A, E> => {
    const effect = make(...args)
    return onAwait(effect, () => Effect.runPromise(effect))
  }

/** For an Effect that cannot run alone, as it needs a scope or the test clock: awaiting it rejects. */
export const effectOnly = <A, E, R>(
  name: string,
  instead: string,
  effect: Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  onAwait(effect, () =>
    Promise.reject(
      new TypeError(`${name} gives an Effect, and awaiting it runs nothing. Yield it in it.effect, or use ${instead}.`),
    ),
  )

export const theTestHost = 'testHost from "keelson/promise/testing"'
