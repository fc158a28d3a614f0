/** The sessions that are open for prompts. A handle lives while a connection uses it, and for the TTL after. */
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { SessionNotFound } from "keelson/protocol"

export class Handle {
  /** The agent that the client chose, if it chose one. */
  mode: string | undefined
  readonly holders = new Set<symbol>()
  releasedAt = 0
  readonly #floor = Semaphore.makeUnsafe(1)
  readonly #cancellations = new Set<Deferred.Deferred<void>>()

  /** Turns run one at a time, in order. */
  inTurn<A, E, R>(turn: (cancelled: Deferred.Deferred<void>) => Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
    return Effect.suspend(() => {
      const cancelled = Deferred.makeUnsafe<void>()
      this.#cancellations.add(cancelled)
      const forget = Effect.sync(() => this.#cancellations.delete(cancelled))
      return Effect.ensuring(this.#floor.withPermit(turn(cancelled)), forget)
    })
  }

  /** Cancels the turns asked for so far, and waits for them to end. */
  readonly cancel = Effect.suspend(() => {
    for (const cancelled of this.#cancellations) Deferred.doneUnsafe(cancelled, Effect.void)
    return this.#floor.withPermit(Effect.void)
  })
}

/** Gives a way for each connection to hold handles, until its scope closes. */
export const makeHandles = Effect.fnUntraced(function* (ttlMs: number) {
  const clock = yield* Clock.Clock
  const handles = new Map<string, Handle>()
  const expire = () => {
    const cutoff = Number(clock.monotonicTimeNanosUnsafe()) / 1e6 - ttlMs
    for (const [id, { holders, releasedAt }] of handles)
      if (holders.size === 0 && releasedAt <= cutoff) handles.delete(id)
  }

  return Effect.gen(function* () {
    const holder = Symbol()
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        for (const handle of handles.values())
          if (handle.holders.delete(holder)) handle.releasedAt = Number(clock.monotonicTimeNanosUnsafe()) / 1e6
        expire()
      }),
    )
    const find = (id: string) => {
      expire()
      return handles.get(id)
    }
    const open = (id: string) => {
      const handle = find(id) ?? new Handle()
      handles.set(id, handle)
      handle.holders.add(holder)
      return handle
    }
    const use = (id: string): Effect.Effect<Handle, SessionNotFound> =>
      find(id)
        ? Effect.succeed(open(id))
        : new SessionNotFound({
            message: `Session ${JSON.stringify(id.slice(0, 200))} is unknown, closed or expired. A stored one opens with session/load.`,
          })
    const cancel = (id: string) => find(id)?.cancel ?? Effect.void
    const close = (id: string) => {
      const cancelling = cancel(id)
      handles.delete(id)
      return cancelling
    }
    return { open, use, cancel, close }
  })
})

export type Handles = Effect.Success<Effect.Success<ReturnType<typeof makeHandles>>>
