/** Each session's write whose answer was lost. If it is tried again and found stored, that is no conflict. */
import { hash } from "node:crypto"

/** A write whose doubt has been dropped is still not stored twice: its retry is told of a conflict. */
export const doubtsKept = 10_000

export class Doubts {
  /** By session, the one that has gone longest without a retry first. */
  private readonly digests = new Map<string, string>()

  add(sessionID: string, events: string): void {
    this.forget(sessionID)
    this.digests.set(sessionID, hash("sha256", events))
    for (const oldest of this.digests.keys()) {
      if (this.digests.size <= doubtsKept) break
      this.forget(oldest)
    }
  }

  has(sessionID: string, events: string): boolean {
    const digest = this.digests.get(sessionID)
    return digest !== undefined && digest === hash("sha256", events)
  }

  forget(sessionID: string): void {
    this.digests.delete(sessionID)
  }
}
