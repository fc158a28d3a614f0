/** The look, at start and every second after, for runs that nobody is doing. */
import * as Effect from "effect/Effect"
import type { Head } from "../ports/journal.js"
import type { Services } from "./services.js"
import { recover } from "./takeover.js"

export const makeSweep = (services: Services, autoRecover: boolean): Effect.Effect<void> => {
  const { journal, registry, runState, recovery, host } = services
  const reported = new Set<string>()

  const look = Effect.fnUntraced(function* ({ info, owner, workspace }: Head) {
    // An append that was reported as failed may have been stored all the same, and its work is then owed.
    if (owner === host.owner) return yield* registry.refresh(info.id)
    if (!autoRecover || !recovery.serves(host.workspace, { directory: info.directory, workspace })) return
    if ((yield* runState.standing(info.id, owner))._tag === "Gone") yield* recover(services, info.id)
  })

  const lookOrReport = (head: Head) =>
    look(head).pipe(
      Effect.catchTag(["StorageUnavailable", "SessionNotFound"], () => Effect.void),
      Effect.catchCause((cause) => {
        if (reported.has(head.info.id)) return Effect.void
        reported.add(head.info.id)
        return Effect.logWarning(`Session ${head.info.id} cannot be recovered.`, cause)
      }),
    )

  const inHand = ({ info, seq, owner }: Head): boolean =>
    owner === host.owner && (registry.peek(info.id)?.state.seq ?? 0) >= seq

  const tendIfServed = ({ info, owner, workspace, delegating }: Head): void => {
    if (!delegating) return
    const served = autoRecover && recovery.serves(host.workspace, { directory: info.directory, workspace })
    if (owner === host.owner || (owner === undefined && served)) services.tend(info.id)
  }

  return journal.list({ active: true }).pipe(
    Effect.tap((heads) => Effect.sync(() => heads.forEach(tendIfServed))),
    Effect.map((heads) => heads.filter((head) => !inHand(head))),
    Effect.flatMap((heads) => Effect.forEach(heads, lookOrReport, { concurrency: 32, discard: true })),
    Effect.ignore,
  )
}
