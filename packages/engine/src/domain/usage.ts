/** What model calls have used. */
import type { Tokens, Usage } from "keelson/protocol"
import type { SessionEvent } from "./events.js"
import { costOf, type Prices } from "./model.js"

/** No call comes near this. A larger count is a provider's slip, and would spend every budget or overflow a sum. */
const mostTokens = 100_000_000

const credible = (count: number): number => (count > 0 && count <= mostTokens ? count : 0)

/** What one call used. A count that cannot be true is taken as not reported. */
export const spending = ({ input, output, reasoning, cache }: Tokens, prices?: Prices) => {
  const tokens: Tokens = {
    input: credible(input),
    output: credible(output),
    reasoning: credible(reasoning),
    cache: { read: credible(cache.read), write: credible(cache.write) },
  }
  return { tokens, cost: costOf(tokens, prices) }
}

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
