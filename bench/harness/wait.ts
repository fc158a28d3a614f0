/** Waiting for what a workload expects, and failing it when that does not come. */

/** Polls until `probe` gives something truthy, and names what it waited for when time runs out. */
export async function until<T>(what: string, probe: () => T | Promise<T>, ms = 10_000): Promise<NonNullable<T>> {
  const deadline = performance.now() + ms
  for (;;) {
    const value = await probe()
    if (value) return value
    if (performance.now() > deadline) throw new Error(`waited ${ms / 1000} s for ${what}`)
    await Bun.sleep(10)
  }
}

export function check(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw new Error(otherwise)
}

export function present<T>(value: T | null | undefined, what: string): T {
  check(value !== undefined && value !== null, `${what} is missing`)
  return value
}
