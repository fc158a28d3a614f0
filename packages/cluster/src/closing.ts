/** Keeps a silent peer or database from holding up a node's shutdown. */
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"

/** After `limit`, the effect goes on in the background. A plain timeout would wait for its interruption. */
export const awaitAtMost = (limit: Duration.Input, effect: Effect.Effect<void>): Effect.Effect<void> =>
  Effect.flatMap(Effect.forkDetach(effect), (fiber) =>
    Effect.asVoid(Effect.timeoutOption(Effect.interruptible(Fiber.await(fiber)), limit)),
  )

export const closingWithin = <A, E, R>(limit: Duration.Input, layer: Layer.Layer<A, E, R>): Layer.Layer<A, E, R> =>
  Layer.effectContext(
    Effect.acquireRelease(Scope.make(), (scope, exit) => awaitAtMost(limit, Scope.close(scope, exit))).pipe(
      Effect.flatMap((scope) => Layer.buildWithScope(Layer.fresh(layer), scope)),
    ),
  )
