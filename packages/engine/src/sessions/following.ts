/** Waiting for an input that another node answers. Only the commits since its acceptance are read, and no session is loaded. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { ReadError } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import { EventFeed } from "../feed/event-feed.js"
import { Journal } from "../ports/journal.js"
import { RunState } from "../run-state/run-state.js"
import { SessionStore } from "../store/session-store.js"
import { readAcceptance, SettlementSearch } from "../transcript/inputs.js"
import { readHead, sessionNotFound, walk } from "../transcript/scan.js"

/** The input is accepted, so an outage only delays its answer. */
const throughOutages = <A>(read: Effect.Effect<A, ReadError>) =>
  Effect.retry(read, { while: ({ _tag }) => _tag === "StorageUnavailable", schedule: Schedule.spaced("500 millis") })

export const makeFollowing = Effect.gen(function* () {
  const journal = yield* Journal
  const feed = yield* EventFeed
  const store = yield* SessionStore
  const runState = yield* RunState

  /** Gives undefined unless the session is another node's to run, and has accepted this input. */
  return Effect.fnUntraced(function* (sessionID: string, messageID: string) {
    if (store.peek(sessionID)?.owned || (yield* runState.ownership(sessionID, undefined))._tag !== "Peer")
      return undefined
    // Before the head is read, so that no commit falls between the two.
    const latest = yield* feed.follow(sessionID)
    const { info, seq } = yield* readHead(journal, sessionID)
    const accepted = yield* readAcceptance(journal, info, messageID)
    if (accepted?.sessionID !== sessionID) return undefined
    latest.raise(seq)

    /** `visit` is given each commit from the acceptance to the settlement. */
    const settled = Effect.fnUntraced(function* (visit?: (commit: Commit) => void) {
      let last: Commit = accepted.commit
      const search = new SettlementSearch(messageID)
      const isDeleted = () => last.events.some(({ _tag }) => _tag === "Deleted")
      const settles = (commit: Commit): boolean => {
        visit?.(commit)
        last = commit
        return search.read(commit) || (search.settlement !== undefined && commit.seq >= seq)
      }
      let isOver = settles(last)
      while (!isOver || !search.settlement) {
        if (isDeleted()) return yield* sessionNotFound(sessionID)
        yield* latest.reaches(last.seq + 1)
        yield* throughOutages(
          Effect.suspend(() => walk(journal, sessionID, { after: last.seq }, (commit) => (isOver = settles(commit)))),
        )
      }
      return search.settlement
    })
    return { info, accepted, settled }
  })
})
