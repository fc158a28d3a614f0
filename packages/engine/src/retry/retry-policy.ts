/** What a failed model call means, and whether and when to make it again. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Schedule from "effect/Schedule"
import type { Failure } from "keelson/protocol"
import type { ProviderFault } from "../domain/model.js"
import { Secrets } from "../domain/secrets.js"
import { makeClassifier } from "./classify.js"
import { type Fallback, type FallbackOptions, makeFallback, type Setback } from "./fallbacks.js"
import { type FailureRule, failureRules } from "./rules.js"
import { makeSchedule, type ScheduleOptions } from "./schedule.js"

export interface RetryOptions extends ScheduleOptions, FallbackOptions {
  /** Tried before the built-in rules. */
  readonly rules?: ReadonlyArray<FailureRule> | undefined
}

export class RetryPolicy extends Context.Service<
  RetryPolicy,
  {
    /** The result holds no secret or raw payload. `now` is in epoch milliseconds, and `secrets` are the asking engine's. */
    classify(fault: ProviderFault, now: number, secrets?: Secrets): Failure
    /** It must depend only on its inputs: after a crash, the engine replays a step's stored failures through it. */
    readonly schedule: Schedule.Schedule<unknown, Failure>
    /** Asked after every failure, for a fallback model or a wait for a quota. An answer outranks the schedule. */
    detour(setback: Setback): Fallback | undefined
  }
>()("keelson/RetryPolicy") {
  static readonly layerWith = (options: RetryOptions): Layer.Layer<RetryPolicy> =>
    Layer.effect(
      RetryPolicy,
      Effect.gen(function* () {
        const rules = [...(options.rules ?? []), ...failureRules]
        return {
          classify: makeClassifier(rules, yield* Secrets),
          schedule: makeSchedule(options),
          detour: makeFallback(options),
        }
      }),
    )

  static readonly layer: Layer.Layer<RetryPolicy> = RetryPolicy.layerWith({})
}
