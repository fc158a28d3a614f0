/** The port that carries streamed text between engines. Without it, others hear a reply only once it is stored. */
import * as Context from "effect/Context"
import * as Stream from "effect/Stream"
import type { Streaming } from "../domain/news.js"

/** Plain JSON. `position` is how far into the journal the sender had published. */
export interface Relayed extends Streaming {
  readonly position: number
}

export type Relay = {
  /** It must not block, and may drop: the stored reply makes up for whatever is lost. */
  readonly send: (relayed: Relayed) => void
  /** What other engines sent, in each sender's order. It never ends. */
  readonly incoming: Stream.Stream<Relayed>
}

export const Relay = Context.Reference<Relay>("keelson/Relay", {
  defaultValue: () => ({ send: () => {}, incoming: Stream.empty }),
})
