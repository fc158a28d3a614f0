/** The metrics, each as a function that records one value under its labels. */
import type * as Context from "effect/Context"
import * as Metric from "effect/Metric"

/** OpenTelemetry's name for a value outside the known set. */
export const other = "_OTHER"

/** Clients choose model ids and MCP servers choose tool names, so a metric's further series are counted as one. */
const mostSeries = 256

const quick = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5]
const slow = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640]

/** Each series is a metric of its own, which is cheaper to update than one that is labelled afterwards. */
type Labels = Readonly<Record<string, string>>

const counter = (name: string, description: string) => (attributes: Labels) =>
  Metric.counter(`keelson_${name}_total`, { description, attributes, incremental: true })

const seconds = (name: string, description: string, boundaries: ReadonlyArray<number>) => (attributes: Labels) =>
  Metric.histogram(`keelson_${name}_duration_seconds`, {
    description,
    attributes,
    boundaries: [...boundaries, Infinity],
  })

export const makeMeters = (context: Context.Context<never>) => {
  const meter = <State, const Names extends ReadonlyArray<string>>(
    metric: (attributes: Labels) => Metric.Metric<number, State>,
    ...names: Names
  ) => {
    const known = new Map<string, Metric.Metric<number, State>>()
    const labelled = (labels: ReadonlyArray<string>) =>
      metric(Object.fromEntries(names.map((name, at) => [name, labels[at] ?? other])))
    const overflow = labelled([])
    return (value: number, ...labels: { readonly [Index in keyof Names]: string }): void => {
      const key = labels.join("\n")
      let series = known.get(key)
      if (!series && known.size < mostSeries) known.set(key, (series = labelled(labels)))
      ;(series ?? overflow).modifyUnsafe(value, context)
    }
  }
  const active = () => Metric.gauge("keelson_active_runs", { description: "Runs that this process owns" })
  const meters = {
    activeRuns: meter(active),
    inputs: meter(counter("inputs", "Accepted inputs"), "outcome", "intent"),
    settlements: meter(counter("settlements", "Settled inputs"), "settlement"),
    runs: meter(counter("runs", "Ended runs"), "ending"),
    retries: meter(counter("retries", "Failed attempts that are tried again"), "tag"),
    failures: meter(counter("failures", "Runs that ended in a failure"), "tag"),
    recoveries: meter(counter("recoveries", "Runs taken over from an owner that was gone"), "after"),
    tokens: meter(counter("tokens", "Tokens used"), "model", "type"),
    dollars: meter(counter("cost_dollars", "Cost at the configured prices"), "model"),
    storageErrors: meter(counter("storage_errors", "Commits that the storage could not take")),
    stepSeconds: meter(seconds("step", "A model's reply and its tool calls", slow), "model"),
    toolSeconds: meter(seconds("tool", "A tool call", slow), "tool", "result"),
    commitSeconds: meter(seconds("commit", "A commit, until it is durable", quick)),
  }
  // An idle host reports zero, and not an absent series.
  meters.activeRuns(0)
  return meters
}

export type Meters = ReturnType<typeof makeMeters>
