/** How a compaction went. Its request says only that it began: the rest is on the summary that answers it. */
import type * as P from "keelson/protocol"

export type Compaction = "running" | "done" | "failed" | "stopped"

/** For the request at `index`. Gives nothing for any other message. */
export const compactionAt = (
  messages: ReadonlyArray<P.Message>,
  index: number,
  active: boolean,
): Compaction | undefined => {
  const request = messages[index]
  if (!request?.parts.some(({ type }) => type === "compaction")) return undefined
  const replies = messages.slice(index + 1).flatMap(({ info }) => (info.role === "assistant" ? [info] : []))
  const summary = replies.findLast(({ parentID, summary }) => summary && parentID === request.info.id)
  if (!summary) return active && replies.length === 0 ? "running" : "stopped"
  const tag = summary.error?.data.tag
  if (tag) return tag === "Aborted" || tag === "Superseded" ? "stopped" : "failed"
  return summary.time.completed === undefined ? "running" : "done"
}
