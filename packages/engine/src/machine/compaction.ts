/** Decisions about when a summary takes the place of the history. */
import type { ModelRef } from "keelson/protocol"
import type { Draft } from "./draft.js"
import type { EventOf } from "./events.js"
import type { SessionState } from "./state.js"

/** What stays word for word: the inputs that are still owed an answer, and the newest instruction. */
export const keptMessages = ({ run, context }: SessionState): ReadonlyArray<string> => [
  ...new Set([...(context.instruction ? [context.instruction] : []), ...(run?.inputs ?? []).map(({ id }) => id)]),
]

/** False straight after a summary, so two compactions always have a reply or a new input between them. */
export const hasSomethingToSummarise = (state: SessionState): boolean =>
  state.context.messages > keptMessages(state).length

export const startCompaction = (
  draft: Draft,
  reason: EventOf<"CompactionStarted">["reason"],
  agent: string,
  model: ModelRef,
): void => {
  const [id, partID] = [draft.host.nextID("msg"), draft.host.nextID("prt")]
  draft.emit({ _tag: "CompactionStarted", id, partID, reason, agent, model, time: draft.messageTime })
}

export const compactionIsDue = ({ state, host }: Draft, reason: "ahead" | "overflow"): boolean => {
  const { run, context } = state
  if (!run?.turn || run.compaction || run.turn.input.external) return false
  const { tokens, floor } = context
  const limit = host.models.find(run.turn.model)?.limit
  const facts = { reason, tokens, limit, tokensAfterLast: floor === "unknown" ? undefined : floor }
  return host.compactor.due(facts) && hasSomethingToSummarise(state)
}
