/** Which sessions are in memory. Idle ones leave, and are read from the journal when next needed. */
import { LiveSession, type Surroundings } from "./live-session.js"
import type { Session } from "./session.js"

const mostIdle = 128
const idleMs = 30_000

export class Residents {
  private readonly sessions = new Map<string, LiveSession>()
  /** How many callers are using each. It stays while any is, or while this engine owns its run. */
  private readonly users = new Map<Session, number>()
  /** When each was last used, the longest ago first. */
  private readonly idle = new Map<Session, number>()
  private readonly around: Surroundings

  constructor(around: Surroundings) {
    this.around = around
  }

  get(sessionID: string): LiveSession | undefined {
    return this.sessions.get(sessionID)
  }

  all(): ReadonlyArray<LiveSession> {
    return Array.from(this.sessions.values())
  }

  inUse(session: Session): boolean {
    return this.users.has(session)
  }

  acquire(sessionID: string): LiveSession {
    let session = this.sessions.get(sessionID)
    if (!session) this.sessions.set(sessionID, (session = new LiveSession(sessionID, this.around)))
    this.users.set(session, (this.users.get(session) ?? 0) + 1)
    this.idle.delete(session)
    return session
  }

  release(session: Session): void {
    const left = (this.users.get(session) ?? 1) - 1
    if (left > 0) this.users.set(session, left)
    else this.users.delete(session)
    this.review(session)
  }

  /** To be called when a session may have become idle, or stopped being so. */
  review(session: Session): void {
    this.idle.delete(session)
    if (this.inUse(session) || session.owned || this.sessions.get(session.id) !== session) return
    if (!session.state.exists || session.state.run?.asleep) return void this.sessions.delete(session.id)
    this.idle.set(session, this.around.env.now())
    if (this.idle.size > mostIdle) this.evict()
  }

  evict(): void {
    const oldest = this.around.env.now() - idleMs
    for (const [session, lastUsed] of this.idle) {
      if (this.idle.size <= mostIdle && lastUsed > oldest) return
      this.idle.delete(session)
      this.sessions.delete(session.id)
    }
  }
}
