/** How an event changes what outside agents know: their own ids for the session, and the inputs that none has had. */
import type { SessionEvent } from "./events.js"
import type { SessionState, Told } from "./state.js"

const without = (told: Told, ids: ReadonlyArray<string>): Told => ({
  ...told,
  untold: told.untold.filter((id) => !ids.includes(id)),
})

export const evolveTold = ({ told, run }: SessionState, event: SessionEvent): Told => {
  const step = run?.step
  switch (event._tag) {
    case "InputAccepted":
    case "InputDelivered":
      if (event._tag === "InputAccepted" && event.outcome === "Queued") return told
      return { ...told, untold: [...told.untold, event.input.id] }
    case "InputSettled":
      // One that failed before it was sent goes along with the next prompt. One that was taken back does not.
      return event.settlement._tag === "Failed" || told.untold.length === 0 ? told : without(told, [event.id])
    case "PromptSent":
    case "Replied":
      return step && !step.kept ? without(told, step.untold) : told
    case "BackendOpened":
      return step ? { ...told, sessions: { ...told.sessions, [step.agent]: event.agentSessionID } } : told
    default:
      return told
  }
}
