/** What a failed model call means, and whether, when and how to make it again. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { type Failure, FailureTag } from "keelson/protocol"
import type { ProviderFault } from "../domain/model.js"
import { makeSecrets, Secrets } from "../domain/secrets.js"
import { bag, callback, check, count, duration, kind, modelRef, type Shape } from "../domain/shapes.js"
import { makeClassifier } from "./classify.js"
import { type Fallback, type FallbackFacts, type FallbackOptions, makeFallback } from "./fallbacks.js"
import { type MendFacts, mendFor, type Proposal } from "./mends.js"
import { type FailureRule, failureRules } from "./rules.js"
import { makeSchedule, type ScheduleOptions } from "./schedule.js"

export interface RetryOptions extends ScheduleOptions, FallbackOptions {
  /** Tried before the built-in rules. */
  readonly rules?: ReadonlyArray<FailureRule> | undefined
}

export const retryShapes: Record<keyof RetryOptions, Shape> = {
  attempts: Schema.Union([count, kind("Infinity", (value) => value === Infinity)]),
  base: duration,
  cap: duration,
  fallbacks: Schema.Array(modelRef),
  parkOnQuota: Schema.Boolean,
  rules: Schema.Array(
    bag<FailureRule>({ name: Schema.NonEmptyString, when: callback, is: FailureTag, advice: Schema.String }, [
      "name",
      "when",
      "is",
    ]),
  ),
}

export interface RetryRules {
  /** The result holds no secret or raw payload. `now` is in epoch milliseconds, and `secrets` are the asking engine's. */
  classify(fault: ProviderFault, now: number, secrets?: Secrets): Failure
  /** It must depend only on its inputs: after a crash, the engine replays a step's stored failures through it. */
  readonly schedule: Schedule.Schedule<unknown, Failure>
  /** The most calls that a step makes to one model, whatever the schedule, `mend` and `compacts` say. */
  readonly attempts?: number | undefined
  /** Whether a failure ends the run before any other rule is asked. Without it, the default holds. */
  isFinal?(failure: Failure): boolean
  /** How to change a refused request. Without it, none is changed. */
  mend?(facts: MendFacts): Proposal | undefined
  /** Another model, or a wait for a quota. An answer outranks the schedule. Without it, there is neither. */
  fallback?(facts: FallbackFacts): Fallback | undefined
  /** Whether to make room and try again, after this many earlier overflows. Without it, the default holds. */
  compacts?(overflows: number): boolean
}

/** These are the host's own word. */
const finalTags: ReadonlyArray<FailureTag> = ["Halted", "HookFailed", "BudgetExceeded"]
/** Each try at a summary halves its request, so this many reach a sixty-fourth of it. */
const mostOverflows = 6

const make = (options: RetryOptions, secrets: Secrets): Required<RetryRules> => ({
  classify: makeClassifier([...(options.rules ?? []), ...failureRules], secrets),
  schedule: makeSchedule(options),
  attempts: options.attempts,
  isFinal: ({ _tag }) => finalTags.includes(_tag),
  mend: mendFor,
  fallback: makeFallback(options),
  compacts: (overflows) => overflows < mostOverflows,
})

export class RetryPolicy extends Context.Service<RetryPolicy, RetryRules>()("keelson/RetryPolicy") {
  /** Spread this to replace one rule and keep the others. */
  static readonly defaults: Required<RetryRules> = make({}, makeSecrets([]))

  static readonly layerWith = (options: RetryOptions): Layer.Layer<RetryPolicy> => {
    check("options", bag<RetryOptions>(retryShapes), options)
    return Layer.effect(
      RetryPolicy,
      Effect.map(Effect.service(Secrets), (secrets) => make(options, secrets)),
    )
  }

  static readonly layer: Layer.Layer<RetryPolicy> = RetryPolicy.layerWith({})
}
