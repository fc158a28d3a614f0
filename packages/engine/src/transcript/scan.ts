/** Reading only as much of a journal as an answer needs. */
import * as Effect from "effect/Effect"
import { SessionNotFound } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import type { CommitRange, Journal } from "../ports/journal.js"

export const sessionNotFound = (sessionID: string): SessionNotFound =>
  new SessionNotFound({ message: `There is no session ${sessionID.slice(0, 200)}.` })

export const readHead = (journal: Journal["Service"], sessionID: string) =>
  Effect.flatMap(journal.head(sessionID), (head) => (head ? Effect.succeed(head) : sessionNotFound(sessionID)))

/** The commits of a range, in its direction, up to and including the first for which `enough` holds. */
export const scan = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  sessionID: string,
  range: CommitRange,
  enough: (commit: Commit) => boolean,
) {
  const commits: Array<Commit> = []
  for (let limit = range.limit ?? 4; ; limit = Math.min(limit * 2, 512)) {
    const last = commits.at(-1)?.seq
    const rest = last === undefined ? {} : range.newestFirst ? { before: last } : { after: last }
    const batch = yield* journal.read(sessionID, { ...range, ...rest, limit })
    for (const commit of batch) {
      commits.push(commit)
      if (enough(commit)) return commits
    }
    if (batch.length < limit) return commits
    // A long read must not hold up other sessions.
    if (limit >= 256) yield* Effect.yieldNow
  }
})
