/** A SQLite database's contents, as the rows that PostgreSQL's tables should hold. */
import { searchable, toKey } from "../postgres/text.js"
import type { Connection } from "../sqlite/connection.js"
import { wholeText } from "../sqlite/pieces.js"

export type Row = Readonly<Record<string, string | number | boolean | null>>

export interface Table {
  readonly name: "sessions" | "commits" | "inputs"
  readonly key: "id" | "position"
  /** Rows are not decoded, so a damaged session arrives as it is, and stops nothing. */
  readonly rows: (db: Connection) => Iterable<Row>
}

/** `toKey` leaves JSON as it is, unless damage has put something in it that PostgreSQL cannot hold. */
const storable = (row: Row): Row =>
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [name, typeof value === "string" ? toKey(value) : value]),
  )

export const tables: ReadonlyArray<Table> = [
  {
    name: "sessions",
    key: "id",
    *rows(db) {
      const sql = "SELECT id, seq, active, updated, directory, parent, title, head FROM sessions"
      for (const row of db.each<Row & { title: string | null }>(sql)) {
        yield { ...storable(row), active: row.active === 1, title: row.title && searchable(row.title) }
      }
    },
  },
  {
    name: "commits",
    key: "position",
    *rows(db) {
      const sql = `SELECT position, id AS session, commits.seq, at, events
        FROM commits CROSS JOIN sessions ON key = commits.session ORDER BY position`
      for (const row of db.each<Row & { session: string; events: string }>(sql)) {
        yield storable({ ...row, events: wholeText(db, row.session, row.events) })
      }
    },
  },
  {
    name: "inputs",
    key: "id",
    *rows(db) {
      const sql = "SELECT inputs.id, sessions.id AS session, inputs.seq FROM inputs JOIN sessions ON key = session"
      for (const row of db.each<Row>(sql)) yield storable(row)
    },
  },
]

const batchLength = 4 * 1024 * 1024
const rowOverhead = 200

/** A few megabytes at a time, so that a database of any size fits in memory. */
export function* inBatches(rows: Iterable<Row>): Generator<ReadonlyArray<Row>, undefined> {
  let batch: Array<Row> = []
  let length = 0
  for (const row of rows) {
    batch.push(row)
    length += rowOverhead + String(row.events ?? row.head).length
    if (length < batchLength) continue
    yield batch
    ;[batch, length] = [[], 0]
  }
  if (batch.length > 0) yield batch
}
