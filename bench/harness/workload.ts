/** What a workload measures, and what is asked of the figures. */
import type { Rig } from "./rig.js"

export type Limit = { atMost: number } | { atLeast: number }

export interface Workload<Metric extends string = string> {
  /** Lower is better, except for rates (units ending in "/s"). */
  units: Record<Metric, string>
  /** How many times better than the peer the server is to be. */
  targets?: Partial<Record<NoInfer<Metric>, number>>
  limits?: Partial<Record<NoInfer<Metric>, Limit>>
  /** Whether the floor can run it. */
  floor?: true
  /** Why this machine cannot run it, if it cannot. */
  skip?: string | undefined
  /** Gets a server that is not yet started, and a function that applies `--scale` to a size. */
  run(rig: Rig, scaled: (size: number) => number): Promise<Record<NoInfer<Metric>, number>>
}

export const workload = <Metric extends string>(definition: Workload<Metric>): Workload => definition
