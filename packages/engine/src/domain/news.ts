/** What subscribers hear, before the feed has numbered it. */
import type { Event, Part } from "keelson/protocol"

/** An event before it has an id. */
export type News<E = Event> = E extends Event ? Pick<E, "type" | "properties"> : never

export const partNews = (part: Part): News => ({
  type: "message.part.updated",
  properties: { sessionID: part.sessionID, part },
})

export interface Streaming {
  readonly sessionID: string
  readonly tenant?: string | undefined
  readonly seq: number
  readonly news: ReadonlyArray<News>
}
