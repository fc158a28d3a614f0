/** How an event changes the inputs that wait for their turn or their time. */
import { SessionEvent } from "../../domain/events/session-event.js"
import type { SessionState } from "../../domain/state.js"

export const evolveInputs = (state: SessionState, event: SessionEvent): Partial<SessionState> | undefined => {
  const { queue, scheduled, run, unread } = state
  switch (event._tag) {
    case "InputAccepted": {
      const { input, outcome, schedule, time } = event
      if (outcome !== "Queued")
        return { lastMessageTime: time, steps: input.report || outcome === "Recorded" ? state.steps : 0 }
      if (!schedule) return { queue: [...queue, input] }
      return {
        scheduled: [
          ...scheduled,
          { input, at: schedule.at, ...(schedule.recurs && { recurs: schedule.recurs }) },
        ].toSorted((a, b) => a.at - b.at),
        workspace: run ? run.workspace : schedule.workspace,
      }
    }
    case "InputDue":
      return { queue: [...queue, event.input], scheduled: scheduled.filter(({ input }) => input.id !== event.input.id) }
    case "InputRecurred":
      return {
        scheduled: scheduled
          .map((one) => (one.input.id === event.input.id ? { ...one, at: event.at } : one))
          .toSorted((a, b) => a.at - b.at),
      }
    case "InputEdited":
      return { queue: queue.map((input) => (input.id === event.input.id ? event.input : input)) }
    case "InputDelivered":
      return { queue: queue.filter(({ id }) => id !== event.input.id), lastMessageTime: event.time, steps: 0 }
    case "InputSettled":
      return {
        queue: queue.filter(({ id }) => id !== event.id),
        scheduled: scheduled.filter(({ input }) => input.id !== event.id),
        unread:
          event.settlement._tag === "Failed" && run?.heldBy.includes(event.id) ? [...(unread ?? []), event.id] : unread,
      }
    case "QueueHeld":
      return { queueHeld: event.held }
    default:
      return undefined
  }
}

/** Whether the history goes on from here, or back, so that an earlier failure is over. */
export const leavesFailure = (event: SessionEvent): boolean =>
  event._tag === "InputAccepted"
    ? event.outcome !== "Queued" && event.outcome !== "Recorded"
    : ["InputDelivered", "TurnRetried", "Rewound", "Appended"].includes(event._tag)

export const evolveFailedTurn = (
  { failedTurn, run }: SessionState,
  event: SessionEvent,
): SessionState["failedTurn"] => {
  if (event._tag !== "InputSettled" || !run?.turn) return failedTurn && leavesFailure(event) ? undefined : failedTurn
  if (!run.inputs.some(({ id }) => id === event.id)) return failedTurn
  if (event.settlement._tag !== "Failed") return undefined
  return { input: run.turn.input, ids: [...(failedTurn?.ids ?? []), event.id] }
}
