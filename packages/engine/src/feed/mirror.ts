/** Other engines' replies as they stream. The relay may be late or lose some, so this makes them agree with the journal. */
import { type Event, foldDelta, type ReasoningPart, type TextPart } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import type { News, Streaming } from "../domain/news.js"

type Streamed = TextPart | ReasoningPart

const endsStreaming = new Set(["Replied", "Progressed", "AttemptFailed", "StepEnded", "StepDropped", "Deleted"])
/** A relayed message is late by moments, so only the latest endings matter. */
const endingsKept = 10_000

const textPartOf = (item: News | Event): Streamed | undefined => {
  const part = item.type === "message.part.updated" ? item.properties.part : undefined
  return part?.type === "text" || part?.type === "reasoning" ? part : undefined
}

export class Mirror {
  private readonly replies = new Map<
    string,
    { readonly seq: number; readonly tenant: string | undefined; readonly parts: Map<string, Streamed> }
  >()
  /** For each session, the commit that last stored or threw away streamed text. */
  private readonly endings = new Map<string, number>()

  /** Gives what subscribers should hear: nothing that the journal has overtaken, and no delta after a gap. */
  hear({ sessionID, tenant, seq, news }: Streaming): ReadonlyArray<News> {
    if (seq < (this.endings.get(sessionID) ?? 0)) return []
    const parts = this.replies.get(sessionID)?.parts ?? new Map<string, Streamed>()
    this.replies.set(sessionID, { seq, tenant, parts })
    return news.filter((item) => {
      const opened = textPartOf(item)
      if (opened) return parts.set(opened.id, opened)
      if (item.type !== "message.part.delta") return false
      const part = parts.get(item.properties.partID)
      const text = part && foldDelta(part.text, item.properties)
      return part && text !== undefined && text !== part.text && parts.set(part.id, { ...part, text })
    })
  }

  /** Gives what must go ahead of a commit's events: the rest of each part that it stores, and the removal of the others. */
  settle({ sessionID, seq, events }: Commit, stored: ReadonlyArray<Event>): ReadonlyArray<News> {
    if (!events.some(({ _tag }) => endsStreaming.has(_tag))) return []
    const parts = this.partsOf(sessionID)
    this.end(sessionID, seq)
    return parts.flatMap(({ id: partID, messageID, text }): ReadonlyArray<News> => {
      const whole = stored.map(textPartOf).find((part) => part?.id === partID)
      if (!whole) return [{ type: "message.part.removed", properties: { sessionID, messageID, partID } }]
      const rest = { field: "text", delta: whole.text.slice(text.length), offset: text.length } as const
      return rest.delta ? [{ type: "message.part.delta", properties: { sessionID, messageID, partID, ...rest } }] : []
    })
  }

  /** Forgets what was streamed before this commit, and ignores what is still on its way. */
  end(sessionID: string, seq: number): void {
    this.replies.delete(sessionID)
    this.endings.delete(sessionID)
    this.endings.set(sessionID, seq)
    for (const oldest of this.endings.keys()) {
      if (this.endings.size <= endingsKept) break
      this.endings.delete(oldest)
    }
  }

  partsOf(sessionID: string): ReadonlyArray<Streamed> {
    return Array.from(this.replies.get(sessionID)?.parts.values() ?? [])
  }

  streaming(): ReadonlyArray<Streaming> {
    return Array.from(this.replies, ([sessionID, { seq, tenant, parts }]) => ({
      tenant,
      sessionID,
      seq,
      news: Array.from(parts.values(), (part): News => ({
        type: "message.part.updated",
        properties: { sessionID, part },
      })),
    }))
  }
}
