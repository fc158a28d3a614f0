/** The `Journal` port over PostgreSQL. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type Commit, Journal } from "keelson/engine"
import { inRealTime } from "../background.js"
import { overFormat1 } from "../format-1.js"
import { HeadText } from "../rows.js"
import { type Database } from "./database.js"
import { makeGroupCommit } from "./group-commit.js"
import { makeNews } from "./news.js"
import * as Reads from "./reads.js"
import { makeSnapshots } from "./snapshots.js"

export const makeJournal = Effect.fnUntraced(function* (db: Database) {
  const [row] = yield* Effect.mapError(
    db.attempt<{ id: string; format: number }>("SELECT id, format FROM keelson.journal"),
    db.cannotOpen,
  )
  if (!row) return yield* db.refuse("Unavailable", "its journal table has lost its row")

  const writer = crypto.randomUUID()
  const news = yield* makeNews(db, writer)
  const write = yield* makeGroupCommit(db, writer, news)

  /** A caller that cannot read the head cannot know the next seq, and must still be able to delete. */
  const removeDamaged = Effect.fnUntraced(function* <E>(tombstone: Commit, conflict: E) {
    const stored = yield* Reads.headRow(db, tombstone.sessionID)
    if (!stored || Result.isSuccess(HeadText.decode(stored.head))) return yield* Effect.fail(conflict)
    return yield* write({ ...tombstone, seq: stored.seq + 1 })
  })

  const journal = Journal.of({
    id: row.id,
    append: (append) => write(append.commit, append),
    remove: (tombstone) => Effect.catchTag(write(tombstone), "Conflict", (error) => removeDamaged(tombstone, error)),
    read: (sessionID, range = {}) => Reads.commits(db, sessionID, range),
    since: (position, limit, bytes) => Reads.since(db, position, limit, bytes),
    position: Reads.position(db),
    head: (sessionID) => Reads.head(db, sessionID),
    list: (query) => Reads.list(db, row.format < 3 ? { ...query, askingFor: undefined } : query),
    children: (parentID) => Reads.children(db, parentID),
    idsOf: (tenant, user) => Reads.idsOf(db, tenant, user),
    findInput: (messageID) => Reads.input(db, messageID),
    usage: (tenant, user) => Reads.usage(db, tenant, user),
    usageRows: (range) => Reads.usageRows(db, range),
    snapshots: makeSnapshots(db),
    changes: news.changes,
    headlines: news.headlines,
  })
  return row.format === 1 ? overFormat1(journal) : journal
}, inRealTime)
