/** How an event changes a session's state. It only records: whatever takes judgement was decided before the event. */
import type { Commit } from "../domain/commit.js"
import { SessionEvent } from "../domain/events/session-event.js"
import { mendsInForce, type SessionState } from "../domain/state.js"
import { evolveCalls } from "./calls/evolve.js"
import { evolveInfo } from "./history/evolve-info.js"
import { evolveFailedTurn, evolveInputs } from "./inputs/evolve.js"
import { evolveObjectives } from "./objectives/evolve.js"
import { evolveBackends } from "./steps/evolve-backends.js"
import { evolveContext } from "./steps/evolve-context.js"
import { evolveRun } from "./steps/evolve.js"

export type Moment = Pick<Commit, "seq" | "at">

const sessionChanges = (
  state: SessionState,
  event: SessionEvent,
  { seq, at }: Moment,
): Partial<SessionState> | undefined => {
  const { run, owedNotices } = state
  switch (event._tag) {
    case "Created": {
      const { copying, title, ancestors = [] } = event
      return { exists: !copying, copying, titled: title !== undefined, ancestors }
    }
    case "Copied":
      return { exists: true, copying: undefined }
    case "Updated":
      return { titled: state.titled || event.title !== undefined }
    case "Deleted":
      return { exists: false, copying: undefined, queue: [], scheduled: [], owedNotices: [] }
    case "Appended":
      return { lastMessageTime: event.message.info.time.created, unread: undefined }
    case "Imported":
    case "Kept":
      return { lastMessageTime: event.message.info.time.created }
    case "RunStarted":
      return { workspace: event.workspace }
    case "CompactionStarted":
    case "StepStarted":
      return { lastMessageTime: event.time }
    case "StatusChanged":
      return { status: event.status }
    case "Replied":
      return {
        steps: state.steps + (run?.step?.kept ? 0 : 1),
        mends: mendsInForce(state),
        unread: run?.step?.kept || run?.step?.shell ? state.unread : undefined,
      }
    case "Rewound":
      return { picked: event.picked }
    case "TurnRetried":
      return { steps: 0 }
    case "Granted":
      return { grants: [...state.grants, ...event.rules] }
    case "Noticed":
      return event.owed ? { owedNotices: [...owedNotices, { ...event.notice, user: event.user }] } : undefined
    case "ReplyOwed":
      return { owedNotices: [...owedNotices, { kind: "reply", id: event.id, seq, time: at, user: event.user }] }
    case "NoticeDelivered":
      return { owedNotices: owedNotices.filter(({ id }) => id !== event.id) }
    default:
      return evolveInputs(state, event)
  }
}

const evolveAll = (state: SessionState, event: SessionEvent, moment: Moment): SessionState => {
  const next = {
    ...state,
    seq: moment.seq,
    at: moment.at,
    info: evolveInfo(state.info, event, moment),
    objectives: evolveObjectives(state.objectives, event, moment.seq),
    context: evolveContext(state, event),
    backends: evolveBackends(state, event),
    failedTurn: evolveFailedTurn(state, event),
    run: evolveRun(state, event, moment),
  }
  return evolveCalls(Object.assign(next, sessionChanges(state, event, moment)), event)
}

/** After these the history has gone on, so a rewind is final. */
const movesOn = (event: SessionEvent): boolean =>
  event._tag === "RunStarted" ||
  event._tag === "Appended" ||
  (event._tag === "InputAccepted" && event.outcome !== "Queued")

export const evolve = (state: SessionState, event: SessionEvent, moment: Moment): SessionState => {
  if (event._tag === "Commanded") return state
  const next = evolveAll(state, event, moment)
  if (event._tag !== "Rewound" && (state.rewoundIn === undefined || !movesOn(event))) return next
  const { revert: _revert, ...info } = { ...next.info, seq: moment.seq }
  if (event._tag !== "Rewound" || event.before === undefined)
    return { ...next, info, rewoundIn: undefined, picked: undefined }
  return { ...next, info: { ...info, revert: { messageID: event.before } }, rewoundIn: state.rewoundIn ?? moment.seq }
}

export const replay = (state: SessionState, commit: Commit): SessionState =>
  commit.events.reduce((current, event) => evolve(current, event, commit), state)
