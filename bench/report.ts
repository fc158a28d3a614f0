/** Turns measurements into rows, judges them, and lays them out. */
import { median } from "./harness/numbers.js"
import type { Limit, Workload } from "./harness/workload.js"

/** A workload's metrics, or the reason why there are none. */
export type Result = Record<string, number> | string

/** Each metric's median over several runs. If one run failed, so have they all. */
export function medianOf(results: Result[]): Result {
  const measured = results.filter((result) => typeof result !== "string")
  const valuesOf = (metric: string) => measured.flatMap((result) => result[metric] ?? [])
  return (
    results.find((result) => typeof result === "string") ??
    Object.fromEntries(Object.keys(measured[0] ?? {}).map((metric) => [metric, median(valuesOf(metric))]))
  )
}

/** A measurement, the reason why it failed, or null when it was not taken. */
type Cell = number | string | null

export interface Row {
  unit: string
  server: Cell
  peer: Cell
  /** Above 1 when the server is better than its peer. */
  ratio: number | null
  /** The ratio to reach. */
  target: number | null
  floor: Cell
  limit: Limit | null
  met: boolean | null
}

const cellOf = (result: Result | undefined, metric: string): Cell =>
  typeof result === "string" ? result : (result?.[metric] ?? null)

function ratioOf(server: Cell, peer: Cell, unit: string): number | null {
  if (typeof server !== "number" || typeof peer !== "number" || server <= 0 || peer <= 0) return null
  return unit.endsWith("/s") ? server / peer : peer / server
}

const holds = (value: Cell, limit: Limit): boolean =>
  typeof value === "number" && ("atMost" in limit ? value <= limit.atMost : value >= limit.atLeast)

export function rowsOf(
  name: string,
  { units, targets, limits }: Workload,
  results: Partial<Record<"server" | "peer" | "floor", Result>>,
): Array<[string, Row]> {
  return Object.entries(units).map(([metric, unit]) => {
    const [server, peer] = [cellOf(results.server, metric), cellOf(results.peer, metric)]
    const ratio = ratioOf(server, peer, unit)
    const target = peer === null ? null : (targets?.[metric] ?? null)
    const limit = limits?.[metric] ?? null
    const met = limit ? holds(server, limit) : target === null ? null : holds(ratio, { atLeast: target })
    return [
      `${name}.${metric}`,
      { unit, server, peer, ratio, target, floor: cellOf(results.floor, metric), limit, met },
    ]
  })
}

function show(value: Row[keyof Row]): string {
  if (value === null) return "-"
  if (typeof value === "number") return value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)
  if (typeof value === "boolean") return value ? "yes" : "NO"
  if (typeof value === "string") return value.startsWith("failed") ? "failed" : value
  return "atMost" in value ? `<= ${value.atMost}` : `>= ${value.atLeast}`
}

const allColumns = ["unit", "server", "peer", "ratio", "target", "floor", "limit", "met"] as const

export function table(rows: Array<[string, Row]>): string {
  const columns = allColumns.filter((column) => rows.some(([, row]) => row[column] !== null))
  const line = (metric: string, cells: string[]): string =>
    metric.padEnd(34) + cells.map((cell) => ` ${cell.padStart(9)}`).join("")
  return [
    line("metric", columns),
    ...rows.map(([metric, row]) =>
      line(
        metric,
        columns.map((column) => show(row[column])),
      ),
    ),
  ].join("\n")
}
