/** Spans and metrics for an engine, drawn from the commits that pass to its storage. */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Tracer from "effect/Tracer"
import { Journal, type Presence } from "keelson/engine"
import { RunSpans } from "#internal/engine"
import { findHostSdk } from "./host-sdk.js"
import { makeMeters } from "./meters.js"
import type { OtlpOptions } from "./otlp.js"
import { makeRuns } from "./runs.js"

const observed = Effect.gen(function* () {
  const journal = yield* Journal
  const clock = yield* Clock.Clock
  const meters = makeMeters(yield* Effect.context())
  const given = yield* Tracer.Tracer
  const sdk = given === Tracer.nativeTracer ? yield* findHostSdk : undefined
  const tracer = sdk?.tracer ?? given
  const runs = makeRuns(tracer, meters)
  yield* Effect.addFinalizer(() => Effect.sync(() => runs.leaveAll(clock.currentTimeMillisUnsafe())))

  /** An owner that was replaced never commits its run's end. */
  const checkOwner = (sessionID: string) =>
    journal.head(sessionID).pipe(
      Effect.map((head) => runs.keepIfOwned(sessionID, head?.owner, clock.currentTimeMillisUnsafe())),
      Effect.ignore,
    )

  const within: RunSpans["within"] = (sessionID, work) => {
    const parent = runs.spanOf(sessionID)
    return parent ? Effect.withTracer(Effect.withParentSpan(work, parent), tracer) : work
  }

  const origin = Effect.map(Effect.serviceOption(Tracer.ParentSpan), (own) => {
    const span = tracer === Tracer.nativeTracer ? undefined : (sdk?.active() ?? Option.getOrUndefined(own))
    return span && { traceId: span.traceId, spanId: span.spanId, sampled: span.sampled }
  })

  return Context.make(RunSpans, { origin, within }).pipe(
    Context.add(Journal, {
      ...journal,
      append: (append) =>
        Effect.suspend(() => {
          const began = clock.monotonicTimeNanosUnsafe()
          return journal.append(append).pipe(
            Effect.map((position) => {
              meters.commitSeconds(Number(clock.monotonicTimeNanosUnsafe() - began) / 1e9)
              runs.record(append)
              return position
            }),
            Effect.tapError((error) =>
              error._tag === "Conflict"
                ? checkOwner(append.commit.sessionID)
                : Effect.sync(() => meters.storageErrors(1)),
            ),
          )
        }),
      remove: (tombstone) =>
        Effect.tap(journal.remove(tombstone), () => Effect.sync(() => runs.leave(tombstone.sessionID, tombstone.at))),
    }),
  )
})

/** The same storage, reporting to Effect's current tracer, or else the host's OpenTelemetry SDK, and to Effect's metrics. */
const observe = <E, R>(storage: Layer.Layer<Journal | Presence, E, R>): Layer.Layer<Journal | Presence, E, R> =>
  Layer.provideMerge(Layer.effectContext(observed), storage)

const endpoints = [
  "OTEL_EXPORTER_OTLP_ENDPOINT",
  "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
  "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
]

/** Exports as the `OTEL_*` variables say. With no endpoint among them it does nothing, and loads no exporter. */
const layerOtlp = (options: OtlpOptions): Layer.Layer<never> =>
  endpoints.some((name) => options.env[name]?.trim()) && options.env.OTEL_SDK_DISABLED?.toLowerCase() !== "true"
    ? Layer.unwrap(Effect.promise(async () => (await import("./otlp.js")).otlpLayer(options)))
    : Layer.empty

export const Telemetry = { observe, layerOtlp }
