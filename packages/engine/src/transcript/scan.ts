/** Reading only as much of a journal as an answer needs. */
import * as Effect from "effect/Effect"
import { SessionNotFound } from "keelson/protocol"
import { type Commit, isWhole, type StoredCommit } from "../domain/commit.js"
import type { CommitRange, Journal } from "../ports/journal.js"

export type CommitReader = Pick<Journal["Service"], "read" | "snapshots">

export const sessionNotFound = (sessionID: string): SessionNotFound =>
  new SessionNotFound({ message: `There is no session ${sessionID.slice(0, 200)}.` })

export const readHead = (journal: Journal["Service"], sessionID: string) =>
  Effect.flatMap(journal.head(sessionID), (head) =>
    head && isWhole(head) ? Effect.succeed(head) : sessionNotFound(sessionID),
  )

/** The most that one read brings into memory, give or take a commit. */
export const pageBytes = 512 * 1024
export const pageCommits = 512

export const mayHaveMore = (page: ReadonlyArray<StoredCommit>, limit: number): boolean =>
  page.length === limit || page.at(-1)?.fillsPage === true

/** Visits a range's commits, in its direction, until `enough` holds. Only one page is in memory at a time. */
export const walk = Effect.fnUntraced(function* (
  journal: CommitReader,
  sessionID: string,
  range: CommitRange,
  enough: (commit: Commit) => boolean,
) {
  let last: number | undefined
  for (let limit = range.limit ?? 4; ; limit = Math.min(limit * 2, pageCommits)) {
    const rest = last === undefined ? {} : range.newestFirst ? { before: last } : { after: last }
    const page = yield* journal.read(sessionID, { ...range, ...rest, limit, bytes: pageBytes })
    if (page.some(enough) || !mayHaveMore(page, limit)) return
    last = page.at(-1)?.seq
    // A long read must not hold up other sessions.
    if (limit >= 256 || page.at(-1)?.fillsPage) yield* Effect.yieldNow
  }
})

/** The commits of a range, in its direction, up to and including the first for which `enough` holds. */
export const scan = Effect.fnUntraced(function* (
  journal: CommitReader,
  sessionID: string,
  range: CommitRange,
  enough: (commit: Commit) => boolean,
) {
  const commits: Array<Commit> = []
  yield* walk(journal, sessionID, range, (commit) => (commits.push(commit), enough(commit)))
  return commits
})
