/** Whether, when and on which model to try a failed call again. */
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
  stored: ReadonlyArray<FailedAttempt>,
  latest: FailedAttempt,
): Effect.fn.Return<Verdict> {
  const earlier = stored.slice(stored.findLastIndex(({ parked }) => parked) + 1)
  const step = yield* Schedule.toStep(retryPolicy.schedule)
  for (const { failure, model, at, mend } of earlier) {
    if (mend) continue
    if (sameModel(model, latest.model) && failure._tag !== "ContextOverflow") yield* Effect.ignore(step(at, failure))
  }
  const next = yield* Effect.option(step(latest.at, latest.failure))
  const timesParked = stored.filter(({ parked }) => parked).length
  const detour = retryPolicy.detour({ attempts: [...earlier, latest], timesParked, retryable: Option.isSome(next) })
  if (detour) return { _tag: "Retry", ...detour }
  return Option.isSome(next) ? { _tag: "Retry", delayMs: Duration.toMillis(next.value[1]) } : { _tag: "Stop" }
})
