/** Copies a SQLite database to PostgreSQL in one transaction, which commits only after every row has been read back. */
import { isDeepStrictEqual } from "node:util"
import type { PgConnection } from "@effect/sql-pg/PgConnection"
import * as Effect from "effect/Effect"
import { inRealTime } from "../background.js"
import { describeCause } from "../database-error.js"
import { explain, rowsOf } from "../postgres/database.js"
import { blankDeletedTitles } from "../postgres/migrations.js"
import { lockSpace, open as openPostgres } from "../postgres/open.js"
import type { Connection } from "../sqlite/connection.js"
import { open as openSqlite } from "../sqlite/open.js"
import { liveOwners } from "../sqlite/presence.js"
import * as Reads from "../sqlite/reads.js"
import { type Copied, CopyFailed, type CopyOptions } from "./outcome.js"
import { inBatches, type Row, type Table, tables } from "./tables.js"

const refuse = (reason: string) => new CopyFailed({ message: `Nothing was copied: ${reason}` })

const reading = <A>(source: Connection, read: () => A) =>
  Effect.try({ try: read, catch: (cause) => refuse(`${source.path} cannot be read (${describeCause(cause)})`) })

const forEachBatch = Effect.fnUntraced(function* <E>(
  source: Connection,
  table: Table,
  use: (rows: ReadonlyArray<Row>) => Effect.Effect<unknown, E>,
) {
  const batches = inBatches(table.rows(source))
  const next = reading(source, () => batches.next().value)
  for (let rows = yield* next; rows; rows = yield* next) yield* use(rows)
})

const asRecords = ({ name }: Table) => `json_populate_recordset(NULL::keelson.${name}, $1::text::json)`

const insert = (target: PgConnection, table: Table) => (rows: ReadonlyArray<Row>) =>
  target.query(`INSERT INTO keelson.${table.name} SELECT * FROM ${asRecords(table)}`, [JSON.stringify(rows)])

const compare = (target: PgConnection, table: Table) =>
  Effect.fnUntraced(function* (rows: ReadonlyArray<Row>) {
    const { name, key } = table
    const found = yield* rowsOf<{ json: string }>(
      target,
      `SELECT to_json(t)::text AS json FROM ${asRecords(table)} WITH ORDINALITY wanted
      JOIN keelson.${name} t USING (${key.join()}) ORDER BY wanted.ordinality`,
      JSON.stringify(rows, [...key]),
    )
    const wrong = rows.find((row, index) => !isDeepStrictEqual(row, JSON.parse(found[index]?.json ?? "null")))
    const which = wrong && key.map((column) => `${column} ${wrong[column]}`).join(" and ")
    if (which) return yield* refuse(`in ${name}, the row with ${which} reads back differently`)
  })

const verify = Effect.fnUntraced(function* (source: Connection, target: PgConnection, table: Table) {
  yield* forEachBatch(source, table, compare(target, table))
  const expected = yield* reading(source, () => table.count(source))
  const [stored] = yield* rowsOf<{ total: number }>(
    target,
    `SELECT count(*)::float8 AS total FROM keelson.${table.name}`,
  )
  if (stored?.total !== expected) return yield* refuse(`${stored?.total} of ${expected} ${table.name} arrived`)
})

const requireAtRest = Effect.fnUntraced(function* (source: Connection) {
  const [owner] = yield* reading(source, () => liveOwners(source.path))
  if (owner)
    return yield* refuse(`${source.path} is in use by ${owner}, whose later work would be left behind. Stop it`)
})

/** The lock on the journal's row keeps writers and other copies out until the transaction ends. */
const requireVacant = Effect.fnUntraced(function* (target: PgConnection, name: string, journalID: string) {
  const [found] = yield* rowsOf<{ id: string; used: boolean; served: boolean }>(
    target,
    `SELECT id, position > 0 AS used, EXISTS (
      SELECT FROM pg_locks WHERE locktype = 'advisory' AND classid = ${lockSpace} AND objid <> 0
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    ) AS served FROM keelson.journal FOR UPDATE`,
  )
  if (found?.used && found.id === journalID) return yield* refuse(`${name} already holds a copy of this database`)
  if (found?.used) return yield* refuse(`${name} already holds sessions. Give an empty database`)
  if (found?.served) return yield* refuse(`${name} is in use by a running keelson. Stop it`)
})

const transfer = Effect.fnUntraced(function* (source: Connection, target: PgConnection, name: string) {
  yield* reading(source, () => source.execute("BEGIN"))
  const [id, position] = yield* reading(source, () => [Reads.journalID(source), Reads.position(source)] as const)
  yield* target.query("BEGIN")
  yield* requireVacant(target, name, id)
  // Migrating an empty database of format 1 has left a total of nothing.
  yield* target.query("DELETE FROM keelson.usage")
  for (const table of tables) yield* forEachBatch(source, table, insert(target, table))
  // With its name and positions kept, clients' event cursors stay valid.
  yield* target.query("UPDATE keelson.journal SET id = $1, position = $2", [id, position])
  yield* target.query("ANALYZE keelson.sessions, keelson.commits, keelson.inputs")
  for (const table of tables) yield* verify(source, target, table)
  // The source is only read, so it may still have format 1.
  yield* target.query(blankDeletedTitles)
  const [copied] = yield* rowsOf<Copied>(
    target,
    `SELECT (SELECT count(head) FROM keelson.sessions)::float8 AS sessions,
      (SELECT count(*) FROM keelson.commits)::float8 AS commits, (SELECT count(*) FROM keelson.inputs)::float8 AS inputs`,
  )

  yield* reading(source, () => source.execute("ROLLBACK"))
  yield* requireAtRest(source)
  const unchanged = yield* reading(source, () => Reads.position(source) === position)
  if (!copied || !unchanged) return yield* refuse(`${source.path} was written to meanwhile. Try again`)
  return copied
})

export const copy = Effect.fnUntraced(
  function* ({ path, url }: CopyOptions) {
    const source = yield* openSqlite(path, true)
    yield* requireAtRest(source)
    const db = yield* openPostgres(url, false)
    const target = yield* Effect.mapError(db.connect, db.cannotOpen)
    const copied = yield* transfer(source, target, db.name).pipe(
      Effect.catchTag("SqlError", (error) => refuse(`${db.name} failed: ${explain(error)}`)),
    )
    yield* Effect.mapError(target.query("COMMIT"), (error) => {
      const message = `${db.name} failed at the last step (${explain(error)}). It holds all or nothing: run this again to learn which`
      return new CopyFailed({ message })
    })
    return copied
  },
  Effect.scoped,
  inRealTime,
)
