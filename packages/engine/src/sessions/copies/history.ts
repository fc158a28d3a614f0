/** Makes a copied history fit to live in another session: closed, in order, and under its new ids. */
import type * as P from "keelson/protocol"
import type { SavedError } from "#internal/protocol"
import { isRetired } from "../../domain/rules.js"
import type { NextID } from "../../machine/ids.js"

const cutShort = "The session was copied before this finished."

const aborted: SavedError = {
  name: "MessageAbortedError",
  data: { tag: "Aborted", message: cutShort, stage: "run" },
}

const closePart = (part: P.Part, at: number): P.Part => {
  if (part.type !== "tool" || part.state.status === "completed" || part.state.status === "error") return part
  const { input } = part.state
  const begun = part.state.status === "running" ? part.state : undefined
  const start = begun?.time.start ?? at
  const noted = begun?.metadata && { metadata: begun.metadata }
  return { ...part, state: { status: "error", input, error: cutShort, ...noted, time: { start, end: start } } }
}

const closeInfo = (info: P.MessageInfo, created: number): P.MessageInfo => {
  if (info.role === "user") return { ...info, time: { created } }
  const { completed } = info.time
  if (completed !== undefined) return { ...info, time: { created, completed: Math.max(created, completed) } }
  return { ...info, time: { created, completed: created }, error: info.error ?? aborted }
}

/** Nothing is left running, and creation times strictly ascend, because clients sort by them. */
export const closed = (messages: ReadonlyArray<P.Message>): ReadonlyArray<P.Message> => {
  let previous = -Infinity
  return messages.map(({ info, parts }) => {
    const created = info.time.created > previous ? info.time.created : previous + 1
    previous = created
    return { info: closeInfo(info, created), parts: parts.map((part) => closePart(part, created)) }
  })
}

/**
 * Objectives are numbered within a session, and a copy starts again from 0. A report that was retired goes below that,
 * so that it stays from the model; any other belongs to the copy's first objective.
 */
export const renumberReports = (messages: ReadonlyArray<P.Message>, retiredBelow: number): ReadonlyArray<P.Message> =>
  messages.map((message) => {
    const { info } = message
    if (info.role !== "user" || !info.report) return message
    const objective = isRetired(message, retiredBelow) ? -1 : 0
    return { ...message, info: { ...info, report: { ...info.report, objective } } }
  })

/**
 * A copy shows the model a passed call with its result, so the later report of it only points back. A report that
 * names no part, or that a summary keeps, may be the only place where the model can read the outcome.
 */
export const withOutcomesOnce = (messages: ReadonlyArray<P.Message>): ReadonlyArray<P.Message> => {
  const kept = new Set(messages.flatMap(({ info }) => (info.role === "assistant" && info.kept) || []))
  const inView = new Set<string | undefined>()
  return messages.map((message) => {
    const { info, parts } = message
    if (info.role === "assistant" && info.summary) inView.clear()
    for (const { type, id } of parts) if (type === "tool") inView.add(id)
    const [first] = parts
    if (info.role !== "user" || !inView.has(info.report?.partID) || kept.has(info.id) || first?.type !== "text")
      return message
    const [heading] = first.text.split("\n", 1)
    return { info, parts: [{ ...first, text: `${heading}\nIt is shown with the call.` }] }
  })
}

const ascending = (parts: ReadonlyArray<P.Part>): boolean =>
  parts.every((part, index) => part.id > (parts[index - 1]?.id ?? ""))

/** Moves messages to a session. Those whose id `keeps` refuses get a new one, which every reference follows. */
export const rehomed = (
  messages: ReadonlyArray<P.Message>,
  sessionID: string,
  nextID: NextID,
  keeps: (messageID: string) => boolean,
): ReadonlyArray<P.Message> => {
  const ids = new Map(messages.map(({ info: { id } }) => [id, keeps(id) ? id : nextID("msg")]))
  const renamed = (id: string) => ids.get(id) ?? id
  const partIDs = new Map<string, string>()
  return messages.map(({ info, parts }) => {
    const id = renamed(info.id)
    const keepsParts = id === info.id && ascending(parts)
    const moved = parts.map((part) => {
      const partID = keepsParts ? part.id : nextID("prt")
      partIDs.set(part.id, partID)
      return { ...part, id: partID, sessionID, messageID: id }
    })
    return {
      info:
        info.role === "user"
          ? {
              ...info,
              id,
              sessionID,
              ...(info.report?.partID && { report: { ...info.report, partID: partIDs.get(info.report.partID) } }),
            }
          : {
              ...info,
              id,
              sessionID,
              parentID: renamed(info.parentID),
              ...(info.kept && { kept: info.kept.flatMap((kept) => ids.get(kept) ?? []) }),
            },
      parts: moved,
    }
  })
}
