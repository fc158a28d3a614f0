/** Effect's metric registry, in Prometheus's text format. */
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics"

export const metricsRoutes = PrometheusMetrics.layerHttp({ path: "/metrics" })
