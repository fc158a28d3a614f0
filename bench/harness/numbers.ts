/** Counting, timing and summing up samples. */
import { present } from "./wait.js"

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index)

export const percentile = (values: number[], share: number): number =>
  present(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1], "a sample")

export const median = (values: number[]): number => percentile(values, 0.5)

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}
