/** Deleting a session with everything below it. */
import * as Effect from "effect/Effect"
import { noTokens, type OwnedElsewhere, type SessionNotFound, StorageUnavailable } from "keelson/protocol"
import type { Services } from "../runtime/services.js"
import { abortTree } from "../subagents/family.js"

/** A damaged session cannot be loaded, so its tombstone is made from whatever can still be read. */
const removeDamaged = Effect.fnUntraced(function* ({ journal, clock, feed }: Services, id: string) {
  const head = yield* Effect.catchTag(journal.head(id), "SessionDamaged", () => Effect.undefined)
  const at = clock.currentTimeMillisUnsafe()
  const info = head?.info ?? { id, title: "", cost: 0, tokens: noTokens, time: { created: at, updated: at }, seq: 0 }
  yield* journal
    .remove({ sessionID: id, seq: (head?.seq ?? 0) + 1, at, events: [{ _tag: "Deleted", info }] })
    .pipe(Effect.catchTag("Conflict", () => new StorageUnavailable({ message: `Session ${id} is being written to.` })))
  yield* feed.catchUp
})

/** Children go first, so that a crash in between leaves none without a parent. */
export const remove: (
  services: Services,
  sessionID: string,
) => Effect.Effect<void, SessionNotFound | OwnedElsewhere | StorageUnavailable> = Effect.fnUntraced(function* (
  services: Services,
  sessionID: string,
) {
  yield* Effect.catchTag(abortTree(services, sessionID), "SessionDamaged", () => Effect.void)
  for (const childID of yield* services.journal.children(sessionID)) {
    yield* Effect.catchTag(remove(services, childID), "SessionNotFound", () => Effect.void)
  }
  yield* services.registry
    .exclusive(sessionID, (session) =>
      session.commit((draft) => draft.emit({ _tag: "Deleted", info: draft.state.info })),
    )
    .pipe(Effect.catchTag("SessionDamaged", () => removeDamaged(services, sessionID)))
})
