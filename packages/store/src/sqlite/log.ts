/** SQLite's write-ahead log, which holds old copies of pages, and so the words of sessions that have been removed. */
import * as Result from "effect/Result"
import type { Connection } from "./connection.js"

/**
 * A sync that must also lengthen the log takes about twice as long, so the log is brought to its working size at once:
 * a row too large for the page cache spills into it, and is rolled back. If that fails, commits are only slower.
 */
export const growLog = (db: Connection) => {
  Result.try(() => db.execute("BEGIN IMMEDIATE; INSERT INTO pieces VALUES ('', '', 0, hex(zeroblob(3000000)))"))
  Result.try(() => db.execute("ROLLBACK"))
  db.execute("PRAGMA shrink_memory")
}

/** Moves the log into the database and cuts it to nothing. It cannot while another connection uses it, or the disk is full. */
export const emptyLog = (db: Connection): boolean =>
  Result.getOrElse(
    Result.try(() => db.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy === 0),
    () => false,
  )
