/** Whether, when, how and on which model to try a failed call again. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import { Failure, ModelRef } from "keelson/protocol"
import { sameModel } from "../domain/model.js"
import type { FailedAttempt } from "../domain/state.js"
import type { Verdict } from "../machine/steps/attempts.js"
import type { Sent } from "./mends.js"
import { RetryPolicy } from "./retry-policy.js"
import { longestPauseMs, sharedCacheFull } from "./rules.js"
import { usualAttempts } from "./schedule.js"

type ScheduleStep = Effect.Success<ReturnType<typeof Schedule.toStep<unknown, Failure, never, never>>>

/**
 * A cache that stays full through every retry may be too small for this request alone. A summary that meets the same
 * does not get shorter for it, so the count ends that.
 */
const mayNeedRoom = ({ _tag, rule }: Failure, stored: ReadonlyArray<FailedAttempt>): boolean =>
  _tag === "ContextOverflow" ||
  (rule === sharedCacheFull && stored.filter(({ failure }) => failure.rule === rule).length < usualAttempts)

export const makeVerdicts = (policy: RetryPolicy["Service"]) => {
  /** Each session's place in the schedule, and how many failures brought it there. */
  const places = new WeakMap<object, { readonly step: ScheduleStep; readonly model: ModelRef; readonly fed: number }>()

  /** Only a step that another process began is replayed, so that a crash does not reset its count. */
  const resume = Effect.fnUntraced(function* (session: object, model: ModelRef, counted: ReadonlyArray<FailedAttempt>) {
    const place = places.get(session)
    const isCurrent = place?.fed === counted.length && sameModel(place.model, model)
    const step = isCurrent ? place.step : yield* Schedule.toStep(policy.schedule)
    if (!isCurrent) for (const { at, failure } of counted) yield* Effect.ignore(step(at, failure))
    places.set(session, { step, model, fed: counted.length + 1 })
    return step
  })

  return Effect.fnUntraced(function* (
    session: object,
    stored: ReadonlyArray<FailedAttempt>,
    latest: FailedAttempt,
    sent: Sent | undefined,
  ): Effect.fn.Return<Verdict> {
    const { failure, model } = latest
    if (policy.isFinal?.(failure) ?? RetryPolicy.defaults.isFinal(failure)) return { _tag: "Stop" }
    const earlier = stored.slice(stored.findLastIndex(({ parked }) => parked) + 1)
    const calls = earlier.filter((attempt) => sameModel(attempt.model, model)).length + 1
    const hasAttemptsLeft = calls < (policy.attempts ?? Infinity)
    const tried = stored.filter(({ mend }) => mend).length
    const proposal = sent && hasAttemptsLeft ? policy.mend?.({ ...sent, failure, model, tried }) : undefined
    if (proposal?.afterFailures === 1) return { _tag: "Retry", delayMs: 0, mend: proposal.mend }
    const counted = earlier.filter(
      (attempt) =>
        !attempt.mend && sameModel(attempt.model, latest.model) && attempt.failure._tag !== "ContextOverflow",
    )
    const step = yield* resume(session, latest.model, counted)
    const next = hasAttemptsLeft ? yield* Effect.option(step(latest.at, failure)) : Option.none()
    const timesParked = stored.filter(({ parked }) => parked).length
    const fallback = policy.fallback?.({ attempts: [...earlier, latest], timesParked, retryable: Option.isSome(next) })
    if (fallback) return { _tag: "Retry", ...fallback }
    const { _tag, retryAfterMs = 0 } = latest.failure
    const delayMs = Option.isSome(next) ? Duration.toMillis(next.value[1]) : undefined
    const alike = counted.filter((attempt) => attempt.failure._tag === _tag).length + 1
    if (proposal && retryAfterMs <= longestPauseMs && (delayMs === undefined || alike >= proposal.afterFailures))
      return { _tag: "Retry", delayMs: delayMs ?? retryAfterMs, mend: proposal.mend }
    if (delayMs !== undefined) return { _tag: "Retry", delayMs }
    if (!mayNeedRoom(failure, stored) || !hasAttemptsLeft) return { _tag: "Stop" }
    const overflows = stored.filter((attempt) => attempt.failure._tag === "ContextOverflow").length
    return { _tag: (policy.compacts?.(overflows) ?? RetryPolicy.defaults.compacts(overflows)) ? "Compact" : "Stop" }
  })
}
