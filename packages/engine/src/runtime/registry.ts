/** The sessions that are in memory. Idle ones leave, and are read from the journal when next needed. */
import * as Effect from "effect/Effect"
import type { ReadError, SessionNotFound } from "keelson/protocol"
import type { SessionState } from "../machine/state.js"
import type { Conflict } from "../ports/journal.js"
import { sessionNotFound } from "../transcript/scan.js"
import { LiveSession, type Surroundings } from "./live-session.js"

const mostIdle = 128
export const idleMs = 30_000

export class Registry {
  private readonly sessions = new Map<string, LiveSession>()
  /** The least recently used first. */
  private readonly idle = new Set<LiveSession>()
  private readonly around: Surroundings

  constructor(around: Surroundings) {
    this.around = around
  }

  peek(sessionID: string): LiveSession | undefined {
    return this.sessions.get(sessionID)
  }

  all(): ReadonlyArray<LiveSession> {
    return Array.from(this.sessions.values())
  }

  /** Keeps the session in memory while `body` runs. It may not be loaded yet, or exist at all. */
  hold<A, E>(sessionID: string, body: (session: LiveSession) => Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.acquireUseRelease(
      Effect.sync(() => this.acquire(sessionID)),
      body,
      (session) => Effect.sync(() => this.release(session)),
    )
  }

  /** Runs `body` alone on the latest state of a session that exists. */
  exclusive<A, E extends { readonly _tag: string }>(
    sessionID: string,
    body: (session: LiveSession) => Effect.Effect<A, E | Conflict>,
    mode: "exclusive" | "optimistic" = "exclusive",
  ): Effect.Effect<A, Exclude<E, Conflict> | ReadError> {
    return this.hold(sessionID, (session) => {
      const guarded = (): Effect.Effect<A, E | Conflict | SessionNotFound> =>
        session.state.exists ? body(session) : Effect.fail(sessionNotFound(sessionID))
      return session[session.state.exists ? mode : "exclusive"]<A, E | SessionNotFound>(Effect.suspend(guarded))
    })
  }

  state(sessionID: string): Effect.Effect<SessionState, ReadError> {
    return this.exclusive(sessionID, (session) => Effect.succeed(session.state))
  }

  /** Brings in what another writer has stored, which stops or starts this engine's work to match. */
  refresh(sessionID: string): Effect.Effect<void, ReadError> {
    return this.hold(sessionID, (session) => {
      const catchUp = session.lock.withPermit(Effect.sync(() => (session.behind = true)))
      return Effect.andThen(catchUp, session.exclusive<void, never>(Effect.void))
    })
  }

  /** To be called when a session may have become idle, or stopped being so. */
  review(session: LiveSession): void {
    this.idle.delete(session)
    if (session.users > 0 || session.owned || this.sessions.get(session.id) !== session) return
    if (!session.state.exists) return void this.sessions.delete(session.id)
    session.lastUsed = this.around.clock.currentTimeMillisUnsafe()
    this.idle.add(session)
    if (this.idle.size > mostIdle) this.evict()
  }

  evict(): void {
    const oldest = this.around.clock.currentTimeMillisUnsafe() - idleMs
    for (const session of this.idle) {
      if (this.idle.size <= mostIdle && session.lastUsed > oldest) return
      this.idle.delete(session)
      this.sessions.delete(session.id)
    }
  }

  private acquire(sessionID: string): LiveSession {
    let session = this.sessions.get(sessionID)
    if (!session) this.sessions.set(sessionID, (session = new LiveSession(sessionID, this.around)))
    session.users++
    this.idle.delete(session)
    return session
  }

  private release(session: LiveSession): void {
    session.users--
    this.review(session)
  }
}
