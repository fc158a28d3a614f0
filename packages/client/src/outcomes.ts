/** What became of each prompt of a session, whoever sent it: the timeline's account, and then the events. */
import type * as P from "keelson/protocol"
import type { Acceptance } from "./state.js"
import { withEntry } from "./store.js"

export type Outcomes = ReadonlyMap<string, Acceptance>

export const fromTimeline = (timeline: ReadonlyArray<P.TimelineEntry>): Outcomes => {
  const outcomes = new Map<string, Acceptance>()
  for (const entry of timeline) {
    if (entry._tag === "Input") {
      const { outcome, settlement } = entry
      outcomes.set(outcome.messageID, { type: "accepted", outcome, ...(settlement && { settlement }) })
    } else if (entry._tag === "Judged") {
      const { messageID, result, intent } = entry
      const known = outcomes.get(messageID)
      if (known) outcomes.set(messageID, { ...known, judgement: { messageID, result, intent } })
    }
  }
  return outcomes
}

/** An event only ever adds, so it may be applied to a timeline that already holds it. */
export const applyToOutcomes = (outcomes: Outcomes, { type, properties }: P.Event): Outcomes => {
  if (type === "input.accepted") {
    const { outcome } = properties
    return withEntry(outcomes, outcome.messageID, outcomes.get(outcome.messageID) ?? { type: "accepted", outcome })
  }
  if (type !== "input.settled" && type !== "input.judged") return outcomes
  const { messageID } = properties
  const known = outcomes.get(messageID)
  const news =
    type === "input.settled"
      ? { settlement: properties.settlement }
      : { judgement: { messageID, result: properties.result, intent: properties.intent } }
  return withEntry(outcomes, messageID, known && { ...known, ...news })
}
