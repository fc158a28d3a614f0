/** A state as clients see it. */
import type { InputQueue, Snapshot } from "keelson/protocol"
import { queuedView } from "../machine/accept.js"
import { replay } from "../machine/evolve.js"
import { pendingRequests } from "../machine/requests.js"
import { emptyState, type SessionState } from "../machine/state.js"
import type { Commit } from "../ports/journal.js"

export type StateView = Omit<Snapshot, "messages" | "next">

export const queueOf = ({ queue, queueHeld }: SessionState): InputQueue => ({
  held: queueHeld,
  inputs: queue.map(queuedView),
})

export const viewOf = (state: SessionState): StateView => {
  const { seq, info, status, objectives } = state
  return { seq, info, status, todos: objectives.todos, queue: queueOf(state), ...pendingRequests([state]) }
}

/** Gives a function that takes a session's commits in order, and gives its state after each. It runs nothing. */
export const replaySession = (sessionID: string): ((commit: Commit) => StateView) => {
  let state = emptyState(sessionID)
  return (commit) => viewOf((state = replay(state, commit)))
}
