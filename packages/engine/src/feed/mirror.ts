/** Other engines' replies as they stream. The relay may be late or lose some, so this makes them agree with the journal. */
import type { Event, ReasoningPart, TextPart } from "keelson/protocol"
import { addedByDelta } from "#internal/protocol"
import type { Commit } from "../domain/commit.js"
import type { News, Streaming } from "../domain/news.js"
import { type Holders, holdersOf } from "../domain/scope.js"

type Streamed = TextPart | ReasoningPart

const endsStreaming = new Set(["Replied", "Progressed", "AttemptFailed", "StepEnded", "StepDropped", "Deleted"])
/** A relayed message is late by moments, so only the latest endings matter. */
const endingsKept = 10_000

const textPartOf = (item: News | Event): Streamed | undefined => {
  const part = item.type === "message.part.updated" ? item.properties.part : undefined
  return part?.type === "text" || part?.type === "reasoning" ? part : undefined
}

const deltaOf = ({ id: partID, sessionID, messageID, text }: Streamed, delta: string): News => ({
  type: "message.part.delta",
  properties: { sessionID, messageID, partID, field: "text", delta, offset: text.length },
})

const remember = (latest: Map<string, number>, sessionID: string, seq: number): void => {
  latest.delete(sessionID)
  latest.set(sessionID, seq)
  if (latest.size > endingsKept) latest.delete(latest.keys().next().value ?? "")
}

const isCallOutput = (item: News): boolean =>
  item.type === "message.part.updated" && item.properties.part.type === "tool"

export class Mirror {
  private readonly replies = new Map<
    string,
    { readonly seq: number; readonly holders: Holders; readonly parts: Map<string, Streamed> }
  >()
  /** For each session, the commit that last stored or threw away streamed text. */
  private readonly endings = new Map<string, number>()
  /** And the commit that last finished a call. */
  private readonly results = new Map<string, number>()

  /** Gives what subscribers should hear: nothing that the journal has overtaken, nothing twice, and no delta after a gap. */
  hear({ sessionID, seq, news, ...source }: Streaming): ReadonlyArray<News> {
    if (seq < (this.endings.get(sessionID) ?? 0)) return []
    // Each holds all that is shown of a call's output, so none is kept.
    if (news.some(isCallOutput)) return seq < (this.results.get(sessionID) ?? 0) ? [] : news
    const parts = this.replies.get(sessionID)?.parts ?? new Map<string, Streamed>()
    this.replies.set(sessionID, { seq, holders: holdersOf(source), parts })
    const extend = (part: Streamed, added: string | undefined): ReadonlyArray<News> => {
      parts.set(part.id, { ...part, text: part.text + (added ?? "") })
      return added ? [deltaOf(part, added)] : []
    }
    return news.flatMap((item): ReadonlyArray<News> => {
      if (item.type === "message.part.delta") {
        const part = parts.get(item.properties.partID)
        return part ? extend(part, addedByDelta(part.text, item.properties)) : []
      }
      const announced = textPartOf(item)
      if (!announced) return []
      // The text so far goes as a delta, because a client that has the part already ignores its announcement.
      const known = parts.get(announced.id)
      if (known) return extend(known, announced.text.slice(known.text.length))
      const part = { ...announced, text: "" }
      return [{ type: "message.part.updated", properties: { sessionID, part } }, ...extend(part, announced.text)]
    })
  }

  /** Gives what must go ahead of a commit's events: the rest of each part that it stores, and the removal of the others. */
  settle({ sessionID, seq, events }: Commit, stored: ReadonlyArray<Event>): ReadonlyArray<News> {
    if (events.some(({ _tag }) => _tag === "ToolFinished")) remember(this.results, sessionID, seq)
    if (!events.some(({ _tag }) => endsStreaming.has(_tag))) return []
    const parts = this.partsOf(sessionID)
    this.end(sessionID, seq)
    return parts.flatMap((mirrored): ReadonlyArray<News> => {
      const { id: partID, messageID, text } = mirrored
      const whole = stored.map(textPartOf).find((part) => part?.id === partID)
      if (!whole) return [{ type: "message.part.removed", properties: { sessionID, messageID, partID } }]
      return whole.text.length > text.length ? [deltaOf(mirrored, whole.text.slice(text.length))] : []
    })
  }

  /** Forgets what was streamed before this commit, and ignores what is still on its way. */
  end(sessionID: string, seq: number): void {
    this.replies.delete(sessionID)
    remember(this.endings, sessionID, seq)
  }

  partsOf(sessionID: string): ReadonlyArray<Streamed> {
    return Array.from(this.replies.get(sessionID)?.parts.values() ?? [])
  }

  streaming(): ReadonlyArray<Streaming> {
    return Array.from(this.replies, ([sessionID, { seq, holders, parts }]) => ({
      ...holders,
      sessionID,
      seq,
      news: Array.from(parts.values(), (part): News => ({
        type: "message.part.updated",
        properties: { sessionID, part },
      })),
    }))
  }
}
