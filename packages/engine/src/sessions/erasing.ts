/** Deleting all that a tenant or a user has. A user also leaves the sessions that others have shared with them. */
import * as Effect from "effect/Effect"
import { StorageUnavailable } from "keelson/protocol"
import type { Scope } from "../domain/scope.js"
import { DecisionEnv } from "../machine/env.js"
import { withdrawAllOf } from "../machine/history/share.js"
import { type HeadQuery, Journal } from "../ports/journal.js"
import { removePartialCopies } from "../store/partial-copies.js"
import { SessionStore } from "../store/session-store.js"
import type { SessionsService } from "./sessions.js"
import { makeSharing } from "./sharing.js"

const mayHoldInputs: ReadonlyArray<HeadQuery> = [
  { dueBy: Number.MAX_SAFE_INTEGER },
  { active: true },
  { state: "held" },
]

export const makeErasing = Effect.gen(function* () {
  const { now } = yield* DecisionEnv
  const journal = yield* Journal
  const store = yield* SessionStore
  const { reshare } = yield* makeSharing

  /** Its first commit tells, where its head cannot. */
  const ownerOf = Effect.fnUntraced(function* (id: string) {
    const [first] = yield* journal.read(id, { limit: 1 })
    return first?.events.find((event) => event._tag === "Created")?.user
  })

  /** The host may have sent prompts in a user's name to sessions that the user never had. */
  const withdrawEverywhere = Effect.fnUntraced(function* (tenant: string | undefined, user: string) {
    for (const query of mayHoldInputs) {
      for (const { info } of yield* journal.list({ ...query, tenant })) {
        yield* store
          .transact(info.id, (session) => session.commit((draft) => withdrawAllOf(draft, user)))
          .pipe(Effect.catchTag(["SessionNotFound", "SessionDamaged"], () => Effect.void))
      }
    }
  })

  const erase = Effect.fnUntraced(function* (all: SessionsService, scope: Scope) {
    const { tenant, user } = scope
    const eraseOne = (id: string, owner: string | undefined) =>
      Effect.gen(function* () {
        if (user === undefined || owner === user) yield* all.remove(id)
        else yield* reshare(id, (users) => users.filter((other) => other !== user))
      }).pipe(Effect.catchTag("SessionNotFound", () => Effect.void))

    yield* removePartialCopies(journal, scope, now())
    // A run may start a subagent meanwhile, so the list is read until it is empty.
    for (let heads; (heads = yield* journal.list({ ...scope, limit: 256 })).length > 0;) {
      yield* Effect.forEach(heads, ({ info }) => eraseOne(info.id, info.user), { concurrency: 64, discard: true })
    }
    if (user !== undefined) yield* withdrawEverywhere(tenant, user)
    // What is left has a damaged head, and so is in no list.
    if (tenant === undefined || !journal.idsOf) return
    for (const id of yield* journal.idsOf(tenant, user)) {
      yield* eraseOne(id, user === undefined ? undefined : yield* ownerOf(id))
    }
  })

  return (all: SessionsService, scope: Scope) => {
    const work = Effect.catchTag(erase(all, scope), "SessionDamaged", ({ message }) =>
      Effect.fail(new StorageUnavailable({ message })),
    )
    return journal.erasing?.(work) ?? work
  }
})
