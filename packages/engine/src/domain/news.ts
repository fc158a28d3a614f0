/** What subscribers hear, before the feed has numbered it. */
import { Event } from "keelson/protocol"

type Bare<E> = E extends Event ? Pick<E, "type" | "properties"> : never

/** An event before it has an id. */
export type News = Bare<Event>

export interface Streaming {
  readonly sessionID: string
  readonly seq: number
  readonly news: ReadonlyArray<News>
}
