/** The journal's changes. Each runs inside a transaction, and makes all its checks before its first write. */
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import { type Append, type Commit, Conflict, type Head } from "keelson/engine"
import { EventsText, HeadText } from "../rows.js"
import type { Connection } from "./connection.js"

type Change = () => Exit.Exit<number, Conflict>

/** The columns that lists filter and sort by. */
interface Listing {
  readonly active: number
  readonly updated: number
  readonly directory: string | null
  readonly parent: string | null
}

interface SessionRow extends Listing {
  readonly key: number
  readonly seq: number
  readonly removed: number
}

const conflict = (on: Conflict["on"]) => Exit.fail(new Conflict({ on }))

const findSession = (db: Connection, id: string) =>
  db.get<SessionRow>(
    "SELECT key, seq, active, updated, directory, parent, head IS NULL AS removed FROM sessions WHERE id = ?",
    id,
  )

const isNext = (session: SessionRow | undefined, seq: number) => !session?.removed && seq === (session?.seq ?? 0) + 1

const areNew = (db: Connection, inputs: ReadonlyArray<string>) =>
  inputs.every((id, index) => inputs.indexOf(id) === index && !db.get("SELECT 1 FROM inputs WHERE id = ?", id))

const insertSession = (db: Connection, id: string) => db.run("INSERT INTO sessions (id, seq) VALUES (?, 0)", id)

const insertCommit = (db: Connection, key: number, seq: number, at: number, events: string) =>
  db.run("INSERT INTO commits (session, seq, at, events) VALUES (?, ?, ?, ?)", key, seq, at, events)

/** SQLite rewrites an index entry whenever its column is assigned, so only those that changed are. */
const updateListing = (db: Connection, key: number, old: Listing | undefined, head: Head) => {
  const { time, directory = null, parentID: parent = null } = head.info
  const active = Number(head.active)
  if (old?.active !== active) db.run("UPDATE sessions SET active = ? WHERE key = ?", active, key)
  if (old?.updated === time.updated && old.directory === directory && old.parent === parent) return
  const sql = "UPDATE sessions SET updated = ?, directory = ?, parent = ?, root = ? WHERE key = ?"
  db.run(sql, time.updated, directory, parent, Number(parent === null), key)
}

/** `events` is their text, or the name of its pieces. */
export const append = (db: Connection, { commit, head, inputs }: Append, events: string): Change => {
  const { sessionID, seq, at } = commit
  // It is made from events that have been checked, so it needs no check of its own.
  const headText = JSON.stringify(head)
  return () => {
    const session = findSession(db, sessionID)
    if (!isNext(session, seq)) return conflict("seq")
    if (!areNew(db, inputs)) return conflict("input")
    const key = session?.key ?? insertSession(db, sessionID)
    db.run("UPDATE sessions SET seq = ?, title = ?, head = ? WHERE key = ?", seq, head.info.title, headText, key)
    updateListing(db, key, session, head)
    for (const id of inputs) db.run("INSERT INTO inputs (id, session, seq) VALUES (?, ?, ?)", id, key, seq)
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
    const key = session?.key ?? insertSession(db, sessionID)
    const seq = (session?.seq ?? 0) + 1
    // The tombstone goes in first: deleting the newest row would free its position.
    const position = insertCommit(db, key, seq, at, events)
    db.run("DELETE FROM commits WHERE session = ? AND seq < ?", key, seq)
    db.run("DELETE FROM pieces WHERE session = ?", sessionID)
    db.run("DELETE FROM inputs WHERE session = ?", key)
    db.run("REPLACE INTO sessions (key, id, seq) VALUES (?, ?, ?)", key, sessionID, seq)
    return Exit.succeed(position)
  }
}
