/** The port that places a model's or a tool's span under the spans of its run. `Telemetry.observe` supplies it. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"

export interface RunSpans {
  readonly within: <A, E>(sessionID: string, work: Effect.Effect<A, E>) => Effect.Effect<A, E>
}

export const RunSpans = Context.Reference<RunSpans>("keelson/RunSpans", {
  defaultValue: () => ({ within: (_, work) => work }),
})
