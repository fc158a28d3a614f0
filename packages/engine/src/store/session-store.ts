/** Sessions in memory, kept level with the journal: the one way to read a state, change it or wait on it. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { type ReadError, SessionNotFound } from "keelson/protocol"
import type { SessionState } from "../domain/state.js"
import { EventFeed } from "../feed/event-feed.js"
import { everySecond } from "../feed/keep-going.js"
import { DecisionEnv } from "../machine/env.js"
import { Conflict, Journal } from "../ports/journal.js"
import { sessionNotFound } from "../transcript/scan.js"
import { LiveSession } from "./live-session.js"
import { makeLoader } from "./loader.js"
import { Residents } from "./resident.js"
import type { Session, StoreListener, Tagged } from "./session.js"
import { makeSnapshotKeeper } from "./snapshot-keeper.js"

const make = Effect.gen(function* () {
  const feed = yield* EventFeed
  const listeners: Array<StoreListener> = []
  const journal = yield* Journal
  const snapshots = yield* makeSnapshotKeeper(journal)
  const loader = makeLoader(journal, snapshots.loaded)
  const residents = new Residents({ journal, loader, feed, env: yield* DecisionEnv, listeners })
  listeners.push({
    changed: (session, here) => {
      residents.review(session)
      // A run that is only watched from here has an owner to see to it.
      if (here || session.state.run?.owner === undefined) snapshots.changed(session)
    },
  })

  const holdLive = <A, E>(sessionID: string, body: (session: LiveSession) => Effect.Effect<A, E>) =>
    Effect.acquireUseRelease(
      Effect.sync(() => residents.acquire(sessionID)),
      body,
      (session) => Effect.sync(() => residents.release(session)),
    )
  const hold: <A, E>(sessionID: string, body: (session: Session) => Effect.Effect<A, E>) => Effect.Effect<A, E> =
    holdLive

  const transact = <A, E extends Tagged>(
    sessionID: string,
    body: (session: Session) => Effect.Effect<A, E | Conflict>,
    mode: "exclusive" | "optimistic" = "exclusive",
  ): Effect.Effect<A, Exclude<E, Conflict> | ReadError> =>
    hold(sessionID, (session) => {
      const guarded = (): Effect.Effect<A, E | Conflict | SessionNotFound> =>
        session.state.exists ? body(session) : Effect.fail(sessionNotFound(sessionID))
      return session[session.state.exists ? mode : "exclusive"]<A, E | SessionNotFound>(Effect.suspend(guarded))
    })

  const refresh = (sessionID: string) => holdLive(sessionID, (session) => session.refresh())

  const fork = yield* FiberSet.makeRuntime()
  const refreshSoon = ({ id }: Session): void => void fork(Effect.ignore(refresh(id)))
  feed.attach({
    // An idle session catches up when it is next used. One that is running or watched must do so now.
    found: ({ sessionID, seq }) => {
      const session = residents.get(sessionID)
      if (session && session.state.seq < seq && (residents.inUse(session) || session.owned)) refreshSoon(session)
    },
    streaming: (sessionID) =>
      (sessionID === undefined ? residents.all() : [residents.get(sessionID)]).flatMap((one) => one?.streaming() ?? []),
  })
  const upkeep = Effect.sync(() => {
    residents.evict()
    for (const session of residents.all()) {
      if (session.behind && residents.inUse(session) && !session.owned) refreshSoon(session)
    }
  })
  yield* everySecond("The upkeep of sessions in memory", upkeep)

  return {
    /** Keeps the session in memory while `body` runs. It may not be loaded yet, or exist at all. */
    hold,
    /** Runs `body` alone on the latest state of a session that exists. */
    transact,
    read: (sessionID: string): Effect.Effect<SessionState, ReadError> =>
      transact(sessionID, (session) => Effect.succeed(session.state)),
    /** Brings in what another writer has stored, which stops or starts this engine's work to match. */
    refresh,
    peek: (sessionID: string): Session | undefined => residents.get(sessionID),
    owned: (): ReadonlyArray<Session> => residents.all().filter(({ owned }) => owned),
    listen: (listener: StoreListener): void => void listeners.push(listener),
  }
})

export class SessionStore extends Context.Service<SessionStore, Effect.Success<typeof make>>()("keelson/SessionStore") {
  static readonly layer: Layer.Layer<SessionStore, never, Journal | EventFeed | DecisionEnv> = Layer.effect(
    SessionStore,
    make,
  )
}
