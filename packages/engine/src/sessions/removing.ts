/** Deleting a session with everything below it. */
import * as Effect from "effect/Effect"
import { noTokens, SessionInfo, StorageUnavailable } from "keelson/protocol"
import type { EventOf } from "../domain/events.js"
import { EventFeed } from "../feed/event-feed.js"
import { DecisionEnv } from "../machine/env.js"
import { Journal } from "../ports/journal.js"
import { SessionStore } from "../store/session-store.js"
import { Subagents } from "../subagents/subagents.js"
import type { SessionsService } from "./sessions.js"

/** It stays for good, so it keeps none of the session's words. A title is the start of its first prompt. */
const tombstone = (id: string, at: number, info?: SessionInfo): EventOf<"Deleted"> => ({
  _tag: "Deleted",
  info: {
    id,
    title: "",
    directory: info?.directory,
    parentID: info?.parentID,
    tenant: info?.tenant,
    cost: 0,
    tokens: noTokens,
    time: info?.time ?? { created: at, updated: at },
    seq: info?.seq ?? 0,
  },
})

export const makeRemoving = Effect.gen(function* () {
  const { now } = yield* DecisionEnv
  const journal = yield* Journal
  const feed = yield* EventFeed
  const store = yield* SessionStore
  const { abortTree } = yield* Subagents

  /** A damaged session cannot be loaded, so its tombstone is made from whatever can still be read. */
  const removeDamaged = Effect.fnUntraced(function* (id: string) {
    const head = yield* Effect.catchTag(journal.head(id), "SessionDamaged", () => Effect.undefined)
    const at = now()
    yield* journal
      .remove({ sessionID: id, seq: (head?.seq ?? 0) + 1, at, events: [tombstone(id, at, head?.info)] })
      .pipe(
        Effect.catchTag("Conflict", () => new StorageUnavailable({ message: `Session ${id} is being written to.` })),
      )
    yield* feed.catchUp
  })

  /** Children go first, so that a crash in between leaves none without a parent. */
  const remove: SessionsService["remove"] = Effect.fnUntraced(function* (sessionID: string) {
    yield* Effect.catchTag(abortTree(sessionID), "SessionDamaged", () => Effect.void)
    for (const childID of yield* journal.children(sessionID)) {
      yield* Effect.catchTag(remove(childID), "SessionNotFound", () => Effect.void)
    }
    yield* store
      .transact(sessionID, (session) =>
        session.commit((draft) => draft.emit(tombstone(sessionID, draft.moment.at, draft.state.info))),
      )
      .pipe(Effect.catchTag("SessionDamaged", () => removeDamaged(sessionID)))
  })

  return { remove }
})
