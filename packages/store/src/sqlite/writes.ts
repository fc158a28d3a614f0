/** The journal's changes. Each runs inside a transaction, and makes all its checks before its first write. */
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import { type Append, type Commit, Conflict, type Head } from "keelson/engine"
import type { Usage } from "keelson/protocol"
import { asksOf } from "../asks.js"
import { inputKey, membersOf, stallsOf, tenantKey, undated, usageRowOf } from "../names.js"
import { EventsText, HeadText } from "../rows.js"
import type { Connection } from "./connection.js"
import type { Value } from "./driver.js"
import { migrations } from "./migrations.js"
import { discardPieces } from "./pieces.js"

type Change = () => Exit.Exit<number, Conflict>

/** The columns that lists filter and sort by. */
interface Listing {
  readonly active: number
  readonly updated: number
  readonly directory: string | null
  readonly parent: string | null
  readonly root: number
  readonly tenant: string | null
  readonly members: string | null
  readonly asleep: number
  readonly asking: number
  readonly asks: number
  readonly stalled: number
  readonly wake: number | null
}

interface SessionRow extends Listing {
  readonly key: number
  readonly seq: number
  readonly removed: number
}

const conflict = (on: Conflict["on"]) => Exit.fail(new Conflict({ on }))

const findSession = (db: Connection, id: string) =>
  db.get<SessionRow>(
    `SELECT key, seq, active, updated, directory, parent, root, tenant, members, asleep, asking, asks, wake, stalled, head IS NULL AS removed
    FROM sessions WHERE id = ?`,
    id,
  )

const isNext = (session: SessionRow | undefined, seq: number) => !session?.removed && seq === (session?.seq ?? 0) + 1

const areNew = (db: Connection, inputs: ReadonlyArray<string>) =>
  inputs.every((id, index) => inputs.indexOf(id) === index && !db.get("SELECT 1 FROM inputs WHERE id = ?", id))

/** A failure undoes the whole transaction. With `FAIL` here and in the trigger, SQLite keeps no journal for the statement. */
const commitRow = `INSERT OR FAIL INTO commits (session, seq, at, events, format) VALUES (?, ?, ?, ?, ${migrations.length})`

const insertCommit = (db: Connection, key: number, seq: number, at: number, events: string) =>
  db.run(commitRow, key, seq, at, events)

const listingOf = ({ info, active, asleep, asking, askingFor, wakeAt, held }: Head): Listing => ({
  active: Number(active),
  updated: info.time.updated,
  directory: info.directory ?? null,
  parent: info.parentID ?? null,
  root: Number(info.parentID === undefined),
  tenant: info.tenant === undefined ? null : tenantKey(info.tenant),
  members: membersOf(info),
  asleep: Number(asleep === true),
  asking: Number(asking === true),
  asks: asksOf({ asking, askingFor }),
  stalled: stallsOf(info.failed, held),
  wake: wakeAt ?? null,
})

const listed = [
  "active",
  "updated",
  "directory",
  "parent",
  "root",
  "tenant",
  "members",
  "asleep",
  "asking",
  "asks",
  "wake",
  "stalled",
] as const

const setMembers = (db: Connection, key: number, old: string | null | undefined, next: string | null) => {
  if (old) db.run("DELETE FROM members WHERE session = ? AND member IN (SELECT value FROM json_each(?))", key, old)
  if (next) db.run("INSERT INTO members SELECT value, ? FROM json_each(?)", key, next)
}

const sessionRow = `INSERT INTO sessions (id, seq, title, head, ${listed.join(", ")}) VALUES (?, ?, ?, ?${", ?".repeat(listed.length)})`

/** By a bit for each listed column that is assigned. */
const updates = new Map<number, string>()

const updateOf = (changed: number): string => {
  const columns = listed.filter((_, index) => changed & (1 << index)).map((column) => `, ${column} = ?`)
  const sql = `UPDATE sessions SET seq = ?, title = ?, head = ?${columns.join("")} WHERE key = ?`
  updates.set(changed, sql)
  return sql
}

/** Gives the session's key. SQLite rewrites an index entry whenever its column is assigned, so only those that changed are. */
const writeSession = (
  db: Connection,
  old: SessionRow | undefined,
  { sessionID, seq }: Commit,
  head: Head,
  text: string,
) => {
  const next = listingOf(head)
  const values: Array<Value> = [seq, head.info.title, text]
  let changed = 0
  listed.forEach((column, index) => {
    if (old && old[column] === next[column]) return
    changed |= 1 << index
    values.push(next[column])
  })
  if (old) db.run(updates.get(changed) ?? updateOf(changed), ...values, old.key)
  const key = old?.key ?? db.run(sessionRow, sessionID, ...values)
  if (old?.members !== next.members) setMembers(db, key, old?.members, next.members)
  return key
}

export const addUsage = (
  db: Connection,
  tenant: string | undefined,
  { tokens, cost }: Usage,
  { username, day, model } = undated,
) =>
  db.run(
    `INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (tenant, username, day, model) DO UPDATE SET tokens = tokens + excluded.tokens, cost = cost + excluded.cost`,
    tenantKey(tenant),
    username,
    day,
    model,
    tokens,
    cost,
  )

/** `events` is their text, or the name of its pieces. */
export const append = (db: Connection, { commit, head, inputs, spent, spentBy }: Append, events: string): Change => {
  const { sessionID, seq, at } = commit
  // It is made from events that have been checked, so it needs no check of its own.
  const headText = JSON.stringify(head)
  const names = inputs.map(inputKey)
  return () => {
    const session = findSession(db, sessionID)
    if (!isNext(session, seq)) return conflict("seq")
    if (!areNew(db, names)) return conflict("input")
    const key = writeSession(db, session, commit, head, headText)
    if (spent) addUsage(db, head.info.tenant, spent, usageRowOf(at, spentBy))
    for (const id of names) db.run("INSERT INTO inputs (id, session, seq) VALUES (?, ?, ?)", id, key, seq)
    return Exit.succeed(insertCommit(db, key, seq, at, events))
  }
}

const hasDamagedHead = (db: Connection, id: string) => {
  const row = db.get<{ head: string }>("SELECT head FROM sessions WHERE id = ? AND head IS NOT NULL", id)
  return row !== undefined && Result.isFailure(HeadText.decode(row.head))
}

export const remove = (db: Connection, tombstone: Commit): Change => {
  const { sessionID, at } = tombstone
  const events = EventsText.encode(tombstone.events)
  return () => {
    const session = findSession(db, sessionID)
    // A caller that cannot read the head cannot know the next seq, and must still be able to delete.
    if (!isNext(session, tombstone.seq) && !hasDamagedHead(db, sessionID)) return conflict("seq")
    const key = session?.key ?? db.run("INSERT INTO sessions (id, seq) VALUES (?, 0)", sessionID)
    const seq = (session?.seq ?? 0) + 1
    // The tombstone goes in first: deleting the newest row would free its position.
    const position = insertCommit(db, key, seq, at, events)
    db.run("DELETE FROM commits WHERE session = ? AND seq < ?", key, seq)
    discardPieces(db, sessionID)
    setMembers(db, key, session?.members, null)
    db.run("DELETE FROM snapshots WHERE session = ?", key)
    db.run("DELETE FROM inputs WHERE session = ?", key)
    db.run("REPLACE INTO sessions (key, id, seq) VALUES (?, ?, ?)", key, sessionID, seq)
    return Exit.succeed(position)
  }
}
