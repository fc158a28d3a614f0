/** What subscribers hear, before the feed has numbered it. */
import { Event } from "keelson/protocol"

/** An event before it has an id. */
export type News<E = Event> = E extends Event ? Pick<E, "type" | "properties"> : never

export interface Streaming {
  readonly sessionID: string
  readonly tenant?: string | undefined
  readonly seq: number
  readonly news: ReadonlyArray<News>
}
