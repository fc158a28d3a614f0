/** Callers that read a session's commits for themselves, and need only to know when there is another. */
import * as Effect from "effect/Effect"
import type { Commit } from "../domain/commit.js"
import { Watermark } from "./watermark.js"

export class Followers {
  private readonly bySession = new Map<string, Set<Watermark>>()

  /** Gives the `seq` of the session's latest commit, among those that are published until the scope closes. */
  add(sessionID: string) {
    return Effect.acquireRelease(
      Effect.sync(() => {
        const latest = new Watermark()
        this.bySession.set(sessionID, (this.bySession.get(sessionID) ?? new Set<Watermark>()).add(latest))
        return latest
      }),
      (latest) =>
        Effect.sync(() => {
          const group = this.bySession.get(sessionID)
          if (group?.delete(latest) && group.size === 0) this.bySession.delete(sessionID)
        }),
    )
  }

  tell({ sessionID, seq }: Pick<Commit, "sessionID" | "seq">): void {
    this.bySession.get(sessionID)?.forEach((latest) => latest.raise(seq))
  }
}
