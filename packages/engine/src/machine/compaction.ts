/** Decisions about when a summary takes the place of the history. */
import type { ModelRef } from "keelson/protocol"
import type { EventOf } from "../domain/events.js"
import { contextOf } from "../domain/model.js"
import type { SessionState } from "../domain/state.js"
import type { Draft } from "./draft.js"

/** What stays word for word: the newest instruction, results that the model has not seen, and inputs owed an answer. */
export const keptMessages = ({ run, context }: SessionState): ReadonlyArray<string> => {
  const ids = [context.instruction, context.unseen?.id, ...(run?.inputs ?? []).map(({ id }) => id)]
  return [...new Set(ids.filter((id) => id !== undefined))]
}

/** False straight after a summary, so that compactions cannot follow each other for ever. */
export const hasSomethingToSummarise = (state: SessionState): boolean =>
  state.context.messages > keptMessages(state).length

export const startCompaction = (
  draft: Draft,
  plan: Pick<EventOf<"CompactionStarted">, "reason" | "withResults">,
  agent: string,
  model: ModelRef,
): void => {
  const [id, partID] = [draft.env.nextID("msg"), draft.env.nextID("prt")]
  draft.emit({ _tag: "CompactionStarted", id, partID, ...plan, agent, model, time: draft.messageTime })
}

/** The estimate of tokens runs about this much above the truth. */
const overestimate = 4 / 3

/** Gives the compaction that is due, if one is. Unseen results are given up only when nothing else can make room. */
export const dueCompaction = ({ state, env }: Draft, reason: "ahead" | "overflow") => {
  const { run, context } = state
  if (!run?.turn || run.compaction || run.turn.input.external) return undefined
  const { tokens, floor, unseen } = context
  const limit = env.models.find(run.turn.model)?.limit
  const facts = { reason, tokens, limit, tokensAfterLast: floor === "unknown" ? undefined : floor }
  if (!env.compactor.due(facts)) return undefined
  const hasOlder = hasSomethingToSummarise(state)
  if (unseen && (unseen.tokens > contextOf(limit) * overestimate || (reason === "overflow" && !hasOlder)))
    return { reason, withResults: true }
  return hasOlder ? { reason } : undefined
}
