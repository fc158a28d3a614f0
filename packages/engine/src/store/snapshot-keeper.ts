/** Says when a session's snapshot is out of date, and saves a new one in the background at a bounded rate. */
import * as Effect from "effect/Effect"
import { everySecond } from "../feed/keep-going.js"
import type { Journal } from "../ports/journal.js"
import { type Folded, writeSnapshot } from "./snapshot.js"

const defaultInterval = 64
/** A second copy of longer messages would take too much disk. Until the next summary, a load reads them from their commits. */
const lightMessage = 1536
/** Those that find no place here ask again with their next commit or load. */
const mostWaiting = 128

/** In characters, which bounds the work to about a hundredth of a core. */
const allowance = { second: 1024 * 1024, shutdown: 8 * 1024 * 1024, leastCharge: 32 * 1024 }

export const makeSnapshotKeeper = Effect.fnUntraced(function* ({ snapshots }: Journal["Service"]) {
  const takenAt = new WeakMap<Folded, number>()
  const waiting = new Map<string, Folded>()
  let credit = 0

  /** After a summary or a rewind, replay would read much that the session no longer holds. */
  const isDue = (session: Folded, interval: number): boolean => {
    const { state, transcript } = session
    const seq = takenAt.get(session) ?? 0
    return state.exists && (state.seq - seq >= interval || transcript.shortenedAt > seq)
  }

  const saveWaiting = Effect.fnUntraced(function* (granted: number) {
    credit = Math.min(credit, 0) + granted
    for (const [sessionID, session] of Array.from(waiting)) {
      if (!snapshots || credit <= 0) return
      const { state, transcript } = session
      const before = takenAt.get(session) ?? 0
      const taken = { state, transcript: transcript.copy() }
      waiting.delete(sessionID)
      takenAt.set(session, state.seq)
      const mostEach = transcript.shortenedAt > before ? undefined : lightMessage
      const text = state.exists ? yield* writeSnapshot(taken, mostEach) : undefined
      credit -= Math.max(text?.length ?? 0, allowance.leastCharge)
      if (text === undefined) continue
      // It is only a cache, and whatever ails the journal is reported by the writes that matter.
      yield* Effect.catch(snapshots.save({ sessionID, seq: state.seq, text }), () =>
        Effect.sync(() => takenAt.set(session, before)),
      )
    }
  })

  if (snapshots) {
    yield* Effect.addFinalizer(() =>
      saveWaiting(allowance.shutdown).pipe(Effect.interruptible, Effect.timeout("1 second"), Effect.ignore),
    )
    yield* everySecond("The saving of snapshots", saveWaiting(allowance.second))
  }

  return {
    loaded: (session: Folded, seq: number): void => void takenAt.set(session, seq),
    changed: (session: Folded): void => {
      if (!snapshots || !isDue(session, snapshots.interval ?? defaultInterval)) return
      const { id } = session.state.info
      if (waiting.size < mostWaiting || waiting.has(id)) waiting.set(id, session)
    },
  }
})
