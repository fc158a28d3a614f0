/** One piece of owed work, and its right to write. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { Draft } from "../machine/draft.js"
import { callKey, owed } from "../machine/owed.js"
import type { LiveSession } from "./live-session.js"

/** A result is kept in memory for as long as storage is away, so the run carries on when it is back. */
const untilStorageIsBack = Schedule.min([Schedule.exponential("50 millis"), Schedule.spaced("1 second")])

export const whileStorageIsAway = <A, E extends { readonly _tag: string }>(
  effect: Effect.Effect<A, E>,
): Effect.Effect<A, E> =>
  Effect.retry(effect, { schedule: untilStorageIsBack, while: ({ _tag }) => _tag === "StorageUnavailable" })

export class Job {
  readonly session: LiveSession
  private readonly key: string

  constructor(session: LiveSession, key: string) {
    this.session = session
    this.key = key
  }

  static ofCall(session: LiveSession, partID: string): Job {
    return new Job(session, callKey(session.state.run?.epoch ?? 0, partID))
  }

  get isOwed(): boolean {
    const { state, owned } = this.session
    return owned && owed(state, state.run?.owner ?? "").some(({ key }) => key === this.key)
  }

  /** Commits only while this work is still owed under the same epoch, and gives whether it was. */
  tryCommit(decide: (draft: Draft) => void): Effect.Effect<boolean> {
    const { session } = this
    const guarded = session.commit((draft) => {
      if (!this.isOwed) return false
      decide(draft)
      return true
    })
    return session.exclusive(guarded).pipe(
      Effect.catch(() => Effect.retry(session.exclusive(guarded), untilStorageIsBack)),
      Effect.orDie,
    )
  }

  /** As `tryCommit`, but work that is no longer owed ends here. */
  commit(decide: (draft: Draft) => void): Effect.Effect<void> {
    return Effect.flatMap(this.tryCommit(decide), (stillOwed) => (stillOwed ? Effect.void : Effect.interrupt))
  }
}

export const describeDefect = (cause: Cause.Cause<unknown>): string => {
  const defect = Cause.squash(cause)
  return (defect instanceof Error ? defect.message : String(defect)).slice(0, 1000)
}
