/** What a failed model call means, and whether and when to make it again. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Schedule from "effect/Schedule"
import type { Failure } from "keelson/protocol"
import type { ProviderFault } from "../ports/models.js"
import { Secrets } from "../secrets.js"
import { makeSchedule, type ScheduleOptions } from "./schedule.js"

export class RetryPolicy extends Context.Service<
  RetryPolicy,
  {
    classify(fault: ProviderFault, now: number): Failure
    readonly schedule: Schedule.Schedule<unknown, Failure>
  }
>()("keelson/RetryPolicy") {
  static readonly layerWith = (options: ScheduleOptions): Layer.Layer<RetryPolicy> =>
    Layer.effect(
      RetryPolicy,
      Effect.gen(function* () {
        const secrets = yield* Secrets
        return {
          classify: (fault) => ({
            _tag: fault.transport === undefined ? "UnknownFailure" : "NetworkError",
            stage: fault.stage,
            message: secrets.screen(fault.detail ?? "The model call failed."),
          }),
          schedule: makeSchedule(options),
        }
      }),
    )

  static readonly layer: Layer.Layer<RetryPolicy> = RetryPolicy.layerWith({})
}
