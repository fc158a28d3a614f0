import { Context, Metric } from "effect"
import { expect, it } from "vitest"
import { makeMeters } from "../../packages/telemetry/src/meters.js"

it("a metric's series are bounded, and what overflows is still counted", () => {
  const context = Context.make(Metric.MetricRegistry, new Map())
  const meters = makeMeters(context)
  for (let index = 0; index < 1000; index++) meters.dollars(1, `open/model-${index}`)
  const series = Metric.snapshotUnsafe(context).filter(({ id }) => id === "keelson_cost_dollars_total")
  expect(series).toHaveLength(257)
  expect(series.at(-1)).toMatchObject({ attributes: { model: "_OTHER" }, state: { count: 744 } })
})
