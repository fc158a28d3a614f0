/** Background loops that outlive their own defects. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { Secrets } from "../domain/secrets.js"

/** Runs `loop` until the scope closes, and starts it again a second after anything else has stopped it. */
export const keepGoing = Effect.fnUntraced(function* (name: string, loop: Effect.Effect<void>) {
  const secrets = yield* Secrets
  const watched: Effect.Effect<void> = Effect.catchCause(loop, (cause) =>
    Effect.logError(secrets.screen(`${name} stopped, and starts again.\n${Cause.pretty(cause)}`)).pipe(
      Effect.andThen(Effect.sleep("1 second")),
      Effect.andThen(() => watched),
    ),
  )
  yield* Effect.forkScoped(watched)
})

export const everySecond = (name: string, chore: Effect.Effect<void>) =>
  keepGoing(name, Effect.forever(Effect.andThen(Effect.sleep("1 second"), chore)))
