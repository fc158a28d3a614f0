/** What model calls have used. */
import { Usage } from "keelson/protocol"
import { SessionEvent } from "./events.js"

export const noUsage: Usage = { tokens: 0, cost: 0 }

export const addUsage = (a: Usage, b: Usage): Usage => ({ tokens: a.tokens + b.tokens, cost: a.cost + b.cost })

/** A copied message was paid for where it was made, so only a commit's own calls count. */
export const spentIn = (events: ReadonlyArray<SessionEvent>): Usage | undefined => {
  let total: Usage | undefined
  for (const event of events) {
    const spent = event._tag === "Replied" ? event : "spent" in event ? event.spent : undefined
    if (!spent) continue
    const { input, output, reasoning, cache } = spent.tokens
    const tokens = input + output + reasoning + cache.read + cache.write
    if (tokens > 0 || spent.cost > 0) total = addUsage(total ?? noUsage, { tokens, cost: spent.cost })
  }
  return total
}
