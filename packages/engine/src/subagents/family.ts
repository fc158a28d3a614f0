/** What reaches from a session to those below it, and what a child must know of those above. */
import * as Effect from "effect/Effect"
import type { CommandError, StorageUnavailable } from "keelson/protocol"
import { dismissRequests } from "../machine/requests.js"
import type { SessionState } from "../machine/state.js"
import { abort } from "../machine/steps.js"
import type { Head } from "../ports/journal.js"
import type { Services } from "../runtime/services.js"
import { command } from "../runtime/takeover.js"

const wants = (parent: SessionState, childID: string): boolean =>
  parent.delegations.some(({ sessionID, cancelled }) => sessionID === childID && !cancelled)

/** Aborts a session and then its descendants, and returns once their tools have stopped. */
export const abortTree = (
  services: Services,
  sessionID: string,
  keepQueue = false,
): Effect.Effect<boolean, CommandError> =>
  services.registry.hold(sessionID, (session) =>
    command(services, sessionID, (draft) => abort(draft, keepQueue), "abort").pipe(
      Effect.tap(services.supervisor.quiet(session)),
      Effect.tap(stopChildren(services, sessionID)),
    ),
  )

/**
 * Aborts the children that no current task call has asked for. It is the quick way, and may fail: a cancelled
 * delegation stays in the journal until its child has stopped.
 */
export const stopChildren = (services: Services, parentID: string): Effect.Effect<void> => {
  const stop = Effect.fnUntraced(function* ({ info, active }: Head) {
    if (wants(yield* services.registry.state(parentID), info.id)) return
    yield* active ? abortTree(services, info.id) : stopChildren(services, info.id)
  })
  return services.journal
    .list({ parentID })
    .pipe(
      Effect.flatMap(Effect.forEach((child) => Effect.ignore(stop(child)), { concurrency: 8, discard: true })),
      Effect.ignore,
    )
}

/** The sessions that are working for this one, at any depth. */
const delegates = (
  services: Services,
  state: SessionState,
): Effect.Effect<ReadonlyArray<SessionState>, StorageUnavailable> =>
  Effect.forEach(state.delegations, ({ sessionID }) =>
    services.registry.state(sessionID).pipe(
      Effect.flatMap((child) => Effect.map(delegates(services, child), (below) => [child, ...below])),
      Effect.catchTag(["SessionNotFound", "SessionDamaged"], () => Effect.succeed([])),
    ),
  ).pipe(Effect.map((families) => families.flat()))

/** A subagent's requests show at the root, so a person's new message there dismisses them too. */
export const dismissRequestsBelow = (services: Services, state: SessionState): Effect.Effect<void> =>
  delegates(services, state).pipe(
    Effect.map((below) => below.filter(({ run }) => run?.step?.requests.length)),
    Effect.flatMap(Effect.forEach(({ info }) => Effect.ignore(command(services, info.id, dismissRequests)))),
    Effect.ignore,
  )

/** Whether a child is working on a task that its parent has given up. It checks for itself, in case no one tells it. */
export const isAbandoned = (services: Services, { info, run }: SessionState): Effect.Effect<boolean> =>
  info.parentID === undefined || !run?.turn?.input.delegated
    ? Effect.succeed(false)
    : Effect.match(services.registry.state(info.parentID), {
        onSuccess: (parent) => !wants(parent, info.id),
        onFailure: ({ _tag }) => _tag === "SessionNotFound",
      })
