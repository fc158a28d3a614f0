/** Sends spans and metrics to a collector, over OTLP on HTTP. No fault of the collector or its settings stops the host. */
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as HttpClient from "effect/http/HttpClient"
import * as Layer from "effect/Layer"
import * as OtlpMetrics from "effect/observability/OtlpMetrics"
import * as OtlpSerialization from "effect/observability/OtlpSerialization"
import * as OtlpTracer from "effect/observability/OtlpTracer"
import * as References from "effect/References"

export type Env = Readonly<Record<string, string | undefined>>

export interface OtlpOptions {
  /** Holds the standard `OTEL_*` variables. Usually `process.env`. */
  readonly env: Env
  /** Reported as `service.version`. */
  readonly version?: string | undefined
}

const serializations = new Map([
  ["http/json", OtlpSerialization.layerJson],
  ["http/protobuf", OtlpSerialization.layerProtobuf],
])

const settingsOf = (env: Env): Record<string, string> => ({
  OTEL_TRACES_EXPORTER: "otlp",
  OTEL_METRICS_EXPORTER: "otlp",
  // The longest that the last export may delay an exit.
  OTEL_EXPORTER_OTLP_TIMEOUT: "1000",
  ...(!env.OTEL_RESOURCE_ATTRIBUTES?.includes("service.name=") && { OTEL_SERVICE_NAME: "keelson" }),
  ...Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      name.startsWith("OTEL_") && value?.trim() ? [[name, value.trim()]] : [],
    ),
  ),
})

const turnedOff = (reason: string) => Layer.effectDiscard(Effect.logWarning(`Telemetry is not exported: ${reason}`))

export const otlpLayer = ({ env, version }: OtlpOptions): Layer.Layer<never> => {
  const settings = settingsOf(env)
  const serialization = serializations.get(settings.OTEL_EXPORTER_OTLP_PROTOCOL ?? "http/json")
  if (!serialization) return turnedOff("OTEL_EXPORTER_OTLP_PROTOCOL must be http/json or http/protobuf")
  let closing = false
  let warned = false

  const client = Effect.gen(function* () {
    const level = yield* References.MinimumLogLevel
    const failed = (status: number | undefined) => {
      const reason = status === undefined ? "cannot be reached" : `answered ${status}`
      const warning = warned ? Effect.void : Effect.logWarning(`Telemetry may be lost: the OTLP collector ${reason}`)
      warned = true
      // The exporter retries errors but not defects, and an exit must not wait for a retry.
      const giveUp = closing ? Effect.die(reason) : Effect.void
      return Effect.andThen(Effect.provideService(warning, References.MinimumLogLevel, level), giveUp)
    }
    return (yield* HttpClient.HttpClient).pipe(
      HttpClient.filterStatusOk,
      HttpClient.tapError((error) => failed(error.response?.status)),
    )
  })

  const options = { resource: { serviceVersion: version } }
  const exporters = Layer.merge(OtlpTracer.layerFromConfig(options), OtlpMetrics.layerFromConfig(options)).pipe(
    // The exporter's own warning quotes the request, whose address may hold a credential.
    Layer.provide(Layer.succeed(References.MinimumLogLevel, "Error")),
    Layer.provide([
      serialization,
      Layer.provide(Layer.effect(HttpClient.HttpClient, client), FetchHttpClient.layer),
      ConfigProvider.layer(ConfigProvider.fromEnv({ env: settings })),
    ]),
  )
  return Layer.effectDiscard(Effect.addFinalizer(() => Effect.sync(() => void (closing = true)))).pipe(
    Layer.provideMerge(exporters),
    Layer.catchCause(() =>
      turnedOff("an OTEL_* variable is malformed. The endpoint is a URL, and headers are name=value,…"),
    ),
  )
}
