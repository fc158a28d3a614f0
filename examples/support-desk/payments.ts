/** A pretend payment provider. Its ledger is a file of its own, so it remembers a payment when the desk is killed. */
import { appendFileSync, existsSync, readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import type { Order } from "./shops.ts"

export interface Payments {
  /** Gives a receipt. The same key gives it again and pays nothing. Another key for a refunded order gives `null`. */
  refund(order: Order, idempotencyKey: string): Promise<string | null>
  /** The refund that this order has had, if any. */
  find(order: Order): Promise<{ readonly key: string; readonly receipt: string } | undefined>
}

interface Entry {
  readonly order: string
  readonly cents: number
  readonly key: string
  readonly receipt: string
}

/** It pays first and answers `latency` milliseconds later, which leaves time to kill the desk in between. */
export const pretendPayments = (file: string, latency = 3000): Payments => {
  const ledger = (): Array<Entry> =>
    (existsSync(file) ? readFileSync(file, "utf8") : "").split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []))
  return {
    find: async ({ id }) => ledger().find(({ order }) => order === id),
    refund: async ({ id, cents }, key) => {
      const entries = ledger()
      const earlier = entries.find(({ order }) => order === id)
      if (earlier) return earlier.key === key ? earlier.receipt : null
      const entry: Entry = { order: id, cents, key, receipt: `R-${5001 + entries.length}` }
      appendFileSync(file, `${JSON.stringify(entry)}\n`)
      await setTimeout(latency)
      return entry.receipt
    },
  }
}
