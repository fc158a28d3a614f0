/** How an event changes what is owed later: deferred calls, scheduled inputs and notices. */
import { SessionEvent } from "../domain/events.js"
import type { Deferral, SessionState } from "../domain/state.js"

type Later = Partial<Pick<SessionState, "deferrals" | "scheduled" | "owedNotices" | "workspace">>

const changed = (
  { deferrals }: SessionState,
  id: string,
  change: (deferral: Deferral) => Partial<Deferral>,
): Later => ({
  deferrals: deferrals.map((deferral) => (deferral.call.id === id ? { ...deferral, ...change(deferral) } : deferral)),
})

export const evolveLater = (state: SessionState, event: SessionEvent): Later | undefined => {
  const { deferrals, scheduled, owedNotices, run, objectives } = state
  switch (event._tag) {
    case "RunStarted":
      return { workspace: event.workspace }
    case "CallDeferred": {
      const objective = run?.step?.objective ?? objectives.current
      const deferral = { call: event.call, partID: event.partID, objective, detached: false, approved: false }
      // An approved call that is answered from outside now waits for that instead.
      return { deferrals: [...deferrals.filter(({ partID }) => partID !== event.partID), deferral] }
    }
    case "CallDetached":
      return changed(state, event.requestID, () => ({ detached: true }))
    case "CallResolved":
      if (event.outcome !== "approved")
        return { deferrals: deferrals.filter(({ call }) => call.id !== event.requestID) }
      return changed(state, event.requestID, ({ call }) => ({
        approved: true,
        call: { ...call, input: event.input ?? call.input },
      }))
    case "StepStarted": {
      const { resumes } = event
      return resumes && changed(state, resumes.id, () => ({ partID: resumes.partID, detached: false }))
    }
    case "ToolFinished":
      if (deferrals.length === 0) return undefined
      return { deferrals: deferrals.filter(({ partID, detached }) => detached || partID !== event.id) }
    case "InputAccepted": {
      if (!event.schedule) return undefined
      const all = [...scheduled, { input: event.input, at: event.schedule.at }]
      return {
        scheduled: all.toSorted((a, b) => a.at - b.at),
        workspace: run ? run.workspace : event.schedule.workspace,
      }
    }
    case "InputDue":
    case "InputSettled": {
      const id = event._tag === "InputDue" ? event.input.id : event.id
      return scheduled.length > 0 ? { scheduled: scheduled.filter(({ input }) => input.id !== id) } : undefined
    }
    case "Noticed":
      return event.owed ? { owedNotices: [...owedNotices, event.notice] } : undefined
    case "NoticeDelivered":
      return { owedNotices: owedNotices.filter(({ id }) => id !== event.id) }
    case "Deleted":
      return { deferrals: [], scheduled: [], owedNotices: [] }
    default:
      return undefined
  }
}
