/** One piece of owed work, and its right to write. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { ModelEvent } from "../domain/model.js"
import { type Call, findCall } from "../domain/state.js"
import type { Draft } from "../machine/draft.js"
import { callKey, owed, type Work } from "../machine/owed.js"
import { whileStorageIsAway } from "../ports/storage-away.js"
import type { Session } from "../store/session.js"

export class Job {
  readonly session: Session
  private readonly key: string
  private finisher: Fiber.Fiber<unknown, unknown> | undefined

  constructor(session: Session, key: string) {
    this.session = session
    this.key = key
  }

  static ofCall(session: Session, partID: string): Job {
    const call = findCall(session.state, partID)
    return new Job(session, call ? callKey(session.state.run?.epoch ?? 0, call) : "")
  }

  /** The work as it stands now, while it is owed. */
  get work(): Work | undefined {
    const { state, owned } = this.session
    return owned ? owed(state, state.run?.owner ?? "").get(this.key) : undefined
  }

  get call(): Call | undefined {
    const { work } = this
    return work?._tag === "RunTool" ? work.call : undefined
  }

  get isOwed(): boolean {
    return this.work !== undefined
  }

  /** Commits only while this work is still owed under the same epoch, and gives whether it was. */
  tryCommit(decide: (draft: Draft) => void): Effect.Effect<boolean> {
    const guarded = this.session.commit((draft) => {
      if (!this.isOwed) return false
      decide(draft)
      return true
    })
    // A damaged session may be repaired or deleted, and its result waits for that as for any outage.
    return Effect.orDie(whileStorageIsAway(this.session.exclusive(guarded), () => true))
  }

  hear(events: ReadonlyArray<ModelEvent>): Effect.Effect<void> {
    return this.session.hear(events, () => this.isOwed)
  }

  /** As `tryCommit`, but work that is no longer owed ends here. */
  commit(decide: (draft: Draft) => void): Effect.Effect<void> {
    return Effect.flatMap(this.tryCommit(decide), (stillOwed) => (stillOwed ? Effect.void : Effect.interrupt))
  }

  /** As `commit`, for the work's last act. */
  finish(decide: (draft: Draft) => void): Effect.Effect<void> {
    return Effect.withFiber((fiber) => {
      this.finisher = fiber
      return this.commit(decide)
    })
  }

  /** Whether the code that is running is that last act, after which there is nothing left to interrupt. */
  get isFinishing(): boolean {
    return this.finisher !== undefined && this.finisher === Fiber.getCurrent()
  }
}
