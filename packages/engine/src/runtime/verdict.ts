/** Whether and when to try a failed model call again. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import type { Verdict } from "../machine/attempts.js"
import type { FailedAttempt } from "../machine/state.js"
import { sameModel } from "../ports/models.js"
import type { Services } from "./services.js"

/** The schedule is taken through the stored failures first, so that a crash does not reset its count. */
export const verdictOn = Effect.fnUntraced(function* (
  { retryPolicy }: Services,
  earlier: ReadonlyArray<FailedAttempt>,
  latest: FailedAttempt,
): Effect.fn.Return<Verdict> {
  const step = yield* Schedule.toStep(retryPolicy.schedule)
  for (const { failure, model, at } of earlier)
    if (sameModel(model, latest.model)) yield* Effect.ignore(step(at, failure))
  const next = yield* Effect.option(step(latest.at, latest.failure))
  return Option.isSome(next) ? { _tag: "Retry", delayMs: Duration.toMillis(next.value[1]) } : { _tag: "Stop" }
})
