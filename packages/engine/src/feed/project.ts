/** What subscribers hear of a commit. The same commit always gives the same events, live or replayed. */
import type { Event, SessionInfo } from "keelson/protocol"
import { toSavedError } from "#internal/protocol"
import type { StoredCommit } from "../domain/commit.js"
import type { EventOf, SessionEvent } from "../domain/events/session-event.js"
import { changesInfo } from "../domain/events/table.js"
import { type News, partNews } from "../domain/news.js"
import { queuedView, receiptOf } from "../machine/inputs/accept.js"
import type { Change } from "../transcript/transcript.js"
import { formatCursor } from "./cursor.js"

const messageNews = (sessionID: string, { before, after }: Change): ReadonlyArray<News> => {
  if (!after) return before ? [{ type: "message.removed", properties: { sessionID, messageID: before.info.id } }] : []
  const parts: Array<News> = []
  const [old, now] = [before?.parts ?? [], after.parts]
  for (let index = 0; old !== now && index < now.length; index++) {
    const part = now[index]
    if (part && part !== old[index]) parts.push({ type: "message.part.updated", properties: { sessionID, part } })
  }
  if (after.info === before?.info) return parts
  const info: News = { type: "message.updated", properties: { sessionID, info: after.info } }
  // A new message comes before its parts; a finished one after them.
  return before ? [...parts, info] : [info, ...parts]
}

const closedRequestNews = (sessionID: string, { id: requestID, kind, answer }: EventOf<"RequestClosed">): News => {
  if (answer._tag === "Answered") {
    return { type: "question.replied", properties: { sessionID, requestID, answers: answer.answers } }
  }
  if (kind === "Question") return { type: "question.rejected", properties: { sessionID, requestID } }
  const reply = answer._tag === "Refused" ? "reject" : answer.always ? "always" : "once"
  return { type: "permission.replied", properties: { sessionID, requestID, reply } }
}

const sessionNews = ({ sessionID, seq }: StoredCommit, event: SessionEvent, info: SessionInfo): ReadonlyArray<News> => {
  switch (event._tag) {
    case "Created":
    case "Copied":
      if (event._tag === "Created" && event.copying) return []
      return [{ type: "session.created", properties: { sessionID, info } }]
    case "Deleted":
      return [{ type: "session.deleted", properties: { sessionID, info: event.info } }]
    case "InputAccepted": {
      const outcome = receiptOf(event.input, event.outcome, seq)
      const accepted: News = { type: "input.accepted", properties: { sessionID, outcome } }
      if (event.outcome !== "Queued") return [accepted]
      const later = event.schedule && { ...queuedView(event.input), at: event.schedule.at, ...event.schedule.recurs }
      if (later) return [{ type: "input.scheduled", properties: { sessionID, input: later } }, accepted]
      return [{ type: "queue.updated", properties: { sessionID, input: queuedView(event.input) } }, accepted]
    }
    case "Rewound":
      return [
        ...event.removed.map((messageID): News => ({ type: "message.removed", properties: { sessionID, messageID } })),
        ...event.restored.flatMap((after) => messageNews(sessionID, { before: undefined, after })),
      ]
    case "CallAmended":
      return [partNews(event.part)]
    case "CallDeferred":
      return [{ type: "call.deferred", properties: event.call }]
    case "CallResolved": {
      const { _tag, partID: _partID, ...resolution } = event
      return [{ type: "call.resolved", properties: { sessionID, ...resolution } }]
    }
    case "InputRecurred": {
      const input = { ...queuedView(event.input), at: event.at, ...event.recurs }
      return [{ type: "input.scheduled", properties: { sessionID, input } }]
    }
    case "InputDue":
    case "InputEdited":
      return [{ type: "queue.updated", properties: { sessionID, input: queuedView(event.input) } }]
    case "InputDelivered":
      return [{ type: "queue.delivered", properties: { sessionID, messageID: event.input.id } }]
    case "InputSettled":
      return [{ type: "input.settled", properties: { sessionID, messageID: event.id, settlement: event.settlement } }]
    case "Judged": {
      const { messageID, result, intent } = event
      return [{ type: "input.judged", properties: { sessionID, messageID, result, intent } }]
    }
    case "QueueHeld":
      return [{ type: "queue.held", properties: { sessionID, held: event.held } }]
    case "ObjectiveChanged":
      return event.todos ? [{ type: "todo.updated", properties: { sessionID, todos: event.todos } }] : []
    case "TodosWritten":
      return event.current ? [{ type: "todo.updated", properties: { sessionID, todos: event.todos } }] : []
    case "RunEnded":
      if (event.ending._tag !== "Failed") return []
      return [{ type: "session.error", properties: { sessionID, error: toSavedError(event.ending.failure) } }]
    case "StatusChanged": {
      const status: News = { type: "session.status", properties: { sessionID, status: event.status } }
      return event.status.type === "idle" ? [status, { type: "session.idle", properties: { sessionID } }] : [status]
    }
    case "Noticed":
      return [{ type: "session.notice", properties: { sessionID, notice: event.notice } }]
    case "Asked":
      return event.asked._tag === "Permission"
        ? [{ type: "permission.asked", properties: event.asked.request }]
        : [{ type: "question.asked", properties: event.asked.request }]
    case "RequestClosed":
      return [closedRequestNews(sessionID, event)]
    default:
      return []
  }
}

const discardedNews = (sessionID: string, event: SessionEvent, change: Change | undefined): ReadonlyArray<News> => {
  const messageID = change?.after?.info.id
  if (messageID === undefined || (event._tag !== "AttemptFailed" && event._tag !== "StepEnded")) return []
  return (event.discarded ?? []).map((partID) => {
    return { type: "message.part.removed", properties: { sessionID, messageID, partID } }
  })
}

/** `info` may be newer than the commit, in a replay. It carries its own `seq`, so no client goes back in time. */
export const project = (
  journalID: string,
  commit: StoredCommit,
  changes: ReadonlyArray<Change | undefined>,
  info: SessionInfo,
): ReadonlyArray<Event> => {
  const { sessionID, position, seq, events } = commit
  const news: Array<News> = events.some(changesInfo)
    ? [{ type: "session.updated", properties: { sessionID, info } }]
    : []
  events.forEach((event, index) => {
    const change = changes[index]
    news.push(...discardedNews(sessionID, event, change))
    if (change) news.push(...messageNews(sessionID, change))
    news.push(...sessionNews(commit, event, info))
  })
  return news.map((item, index) => {
    const cursor = formatCursor(journalID, { position, index: index === news.length - 1 ? undefined : index })
    return { id: `evt_${position}_${index}`, ...item, cursor, seq }
  })
}
