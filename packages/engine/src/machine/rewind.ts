/** The decision that moves an idle session to another point of its history. */
import type { Message } from "keelson/protocol"
import type { Cut } from "../domain/events.js"
import type { SessionState } from "../domain/state.js"
import type { Draft } from "./draft.js"

export interface Move {
  readonly cut: Cut
  /** Absent when the move undoes every rewind. */
  readonly before: string | undefined
  /** The state at the cut. */
  readonly past: SessionState
  readonly removed: ReadonlyArray<Message>
  readonly restored: ReadonlyArray<Message>
}

export const rewind = (draft: Draft, { cut, before, past, removed, restored }: Move): void => {
  const { deferrals, delegations } = draft.state
  const gone = new Set(removed.flatMap(({ parts }) => parts.map(({ id }) => id)))
  for (const { partID, call } of deferrals) {
    if (gone.has(partID)) draft.emit({ _tag: "CallResolved", partID, requestID: call.id, outcome: "withdrawn" })
  }
  const { current, retiredBelow, muted, setAside, todos } = past.objectives
  const { tokens, messages, instruction } = past.context
  draft.emit({
    _tag: "Rewound",
    cut,
    before,
    removed: removed.map(({ info }) => info.id),
    restored,
    tasks: delegations.flatMap(({ partID, inputID }) => (gone.has(partID) ? [inputID] : [])),
    objectives: { current, retiredBelow, muted, setAside },
    context: { tokens, messages, instruction },
  })
  draft.emit({ _tag: "TodosWritten", objective: current, todos, current: true })
}
