/** The commit that a decision is building. Each event is applied at once, so the rest of the decision sees it. */
import type { Compactor } from "../compaction/compactor.js"
import type { SessionControl } from "../control/session-control.js"
import type { Limits } from "../limits.js"
import type { Agent } from "../ports/agents.js"
import type { Models } from "../ports/models.js"
import type { ReplyText, SessionEvent } from "./events.js"
import { evolve, type Moment } from "./evolve.js"
import type { NextID } from "./ids.js"
import type { SessionState } from "./state.js"

/** All that a decision may use besides the state. None of it does I/O. */
export interface Host {
  readonly owner: string
  readonly workspace: string | undefined
  readonly control: SessionControl["Service"]
  readonly compactor: Compactor["Service"]
  readonly models: Models["Service"]
  readonly agents: ReadonlyArray<Agent>
  readonly limits: Limits
  readonly nextID: NextID
}

export class Draft {
  state: SessionState
  readonly events: Array<SessionEvent> = []
  readonly moment: Moment
  readonly host: Host
  /** What the model has streamed in the attempt that is in flight. */
  readonly streamed: ReadonlyArray<ReplyText>

  constructor(state: SessionState, now: number, host: Host, streamed: ReadonlyArray<ReplyText>) {
    this.state = state
    this.moment = { seq: state.seq + 1, at: now }
    this.host = host
    this.streamed = streamed
  }

  emit(event: SessionEvent): void {
    this.events.push(event)
    this.state = evolve(this.state, event, this.moment)
  }

  /** A creation time for the next message, later than every earlier one's whatever the clock does. */
  get messageTime(): number {
    return Math.max(this.moment.at, this.state.lastMessageTime + 1)
  }
}
