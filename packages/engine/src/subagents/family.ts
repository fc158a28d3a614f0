/** What reaches from a session to those below it. */
import * as Effect from "effect/Effect"
import { type CommandError, StorageUnavailable } from "keelson/protocol"
import { Head } from "../domain/commit.js"
import { type SessionState, waitsOf } from "../domain/state.js"
import { ruleOf } from "../domain/waits.js"
import { dismissRequests } from "../machine/calls/requests.js"
import { abort } from "../machine/steps/end.js"
import { Journal } from "../ports/journal.js"
import { Recoverer } from "../recovery/recoverer.js"
import { wants } from "../run-state/abandoned.js"
import { Runs } from "../run-state/runs.js"
import { SessionStore } from "../store/session-store.js"

export const makeFamily = Effect.gen(function* () {
  const journal = yield* Journal
  const store = yield* SessionStore
  const runs = yield* Runs
  const { command } = yield* Recoverer

  const abortTree = (sessionID: string, keepQueue = false): Effect.Effect<boolean, CommandError> =>
    store.hold(sessionID, (session) =>
      command(sessionID, (draft) => abort(draft, keepQueue), "abort").pipe(
        Effect.tap(runs.quiet(session)),
        Effect.tap(stopChildren(sessionID)),
      ),
    )

  const stopChildren = (parentID: string): Effect.Effect<void> => {
    const stop = Effect.fnUntraced(function* ({ info, active }: Head) {
      if (wants(yield* store.read(parentID), info.id)) return
      yield* active ? abortTree(info.id) : stopChildren(info.id)
    })
    return journal
      .list({ parentID })
      .pipe(
        Effect.flatMap(Effect.forEach((child) => Effect.ignore(stop(child)), { concurrency: 8, discard: true })),
        Effect.ignore,
      )
  }

  /** The sessions that are working for this one, at any depth. */
  const delegates = (state: SessionState): Effect.Effect<ReadonlyArray<SessionState>, StorageUnavailable> =>
    Effect.forEach(waitsOf(state, "task"), ({ sessionID }) =>
      store.read(sessionID).pipe(
        Effect.flatMap((child) => Effect.map(delegates(child), (below) => [child, ...below])),
        Effect.catchTag(["SessionNotFound", "SessionDamaged"], () => Effect.succeed([])),
      ),
    ).pipe(Effect.map((families) => families.flat()))

  return {
    /** Aborts a session and then its descendants, and returns once their tools have stopped. */
    abortTree,
    /**
     * Aborts the children that no current task call has asked for. It is the quick way, and may fail: a cancelled
     * delegation stays in the journal until its child has stopped.
     */
    stopChildren,
    /** A person's new message at the root dismisses its subagents' requests too. */
    dismissRequestsBelow: (state: SessionState): Effect.Effect<void> =>
      Effect.gen(function* () {
        const asking = (yield* delegates(state)).filter(({ waits }) =>
          waits.some((wait) => ruleOf(wait).onMessage === "dismisses"),
        )
        yield* Effect.forEach(asking, ({ info }) => Effect.ignore(command(info.id, dismissRequests)))
      }).pipe(Effect.ignore),
    delegates,
  }
})

export type Family = Effect.Success<typeof makeFamily>
