/** The port that carries streamed text between engines. Without it, others hear a reply only once it is stored. */
import * as Context from "effect/Context"
import * as Stream from "effect/Stream"
import type { Streaming } from "../domain/news.js"

/** Plain JSON. `position` is how far into the journal the sender had published. */
export interface Relayed extends Streaming {
  readonly position: number
}

/** The text of one session, of one tenant or, with neither, of all. */
export interface Interest {
  readonly sessionID?: string | undefined
  readonly tenant?: string | undefined
}

export type Relay = {
  /** It must not block, and may drop: the stored reply makes up for whatever is lost. */
  readonly send: (relayed: Relayed) => void
  /** What other engines sent, in each sender's order. It never ends. */
  readonly incoming: Stream.Stream<Relayed>
  /** Called for each subscriber, so that a relay need carry only what is wanted. Gives what to call when it leaves. */
  readonly want?: ((interest: Interest) => () => void) | undefined
  /** What other engines have begun to want. This one then sends the text so far of its replies that they concern. */
  readonly newlyWanted?: Stream.Stream<Interest> | undefined
  /** Tells the other engines that a session's run waits for a worker. If this is lost, their next sweep finds it. */
  readonly offer?: ((sessionID: string) => void) | undefined
  readonly offers?: Stream.Stream<string> | undefined
}

export const noRelay: Relay = { send: () => {}, incoming: Stream.empty }

export const Relay = Context.Reference<Relay>("keelson/Relay", { defaultValue: () => noRelay })
