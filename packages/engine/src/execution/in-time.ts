/** A time limit on the host's code. Most of that ends at once, and then no timer is set. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"

export const inTime = <A, E, Late>(
  work: Effect.Effect<A, E>,
  ms: number,
  late: () => Late,
): Effect.Effect<A, E | Late> =>
  Effect.flatMap(
    Effect.forkChild(work, { startImmediately: true }),
    (fiber) =>
      fiber.pollUnsafe() ??
      Effect.timeoutOrElse(
        Effect.onInterrupt(Fiber.join(fiber), () => Fiber.interrupt(fiber)),
        { duration: ms, orElse: () => Effect.fail(late()) },
      ),
  )
