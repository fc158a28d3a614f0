/** Notices when a provider falls silent. It wakes once a limit, however many chunks arrive. */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"

export interface Watchdog {
  /** Something must come within this long from now. `Infinity` is for the time in which nothing is awaited. */
  expectWithin(ms: number): void
}

interface Options {
  /** The least that `expectWithin` is ever given. */
  readonly shortestMs: number
  readonly onSilence: () => void
  /** Called when the scope closes. */
  readonly onClose: () => void
}

/** Every model call has one, so it costs one fiber and one finalizer. */
export const watchdogIn = (scope: Scope.Scope, { shortestMs, onSilence, onClose }: Options): Effect.Effect<Watchdog> =>
  Effect.uninterruptible(
    Effect.contextWith((context: Context.Context<never>) => {
      const clock = Context.get(context, Clock.Clock)
      const now = () => Number(clock.monotonicTimeNanosUnsafe()) / 1e6
      let deadline = Infinity
      const watch: Effect.Effect<void> = Effect.suspend(() => {
        const left = deadline - now()
        return left <= 0 ? Effect.sync(onSilence) : Effect.andThen(Effect.sleep(Math.min(left, shortestMs)), watch)
      })
      const fiber = Effect.runForkWith(context)(watch)
      const close = Effect.sync(() => (fiber.interruptUnsafe(), onClose()))
      return Effect.as(Scope.addFinalizer(scope, close), { expectWithin: (ms) => void (deadline = now() + ms) })
    }),
  )
