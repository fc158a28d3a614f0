/** A full disk: knowing it, and keeping the little room that a removal needs before it can give any back. */
import { randomBytes } from "node:crypto"
import { realpathSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs"
import * as Result from "effect/Result"
import type { Connection } from "./connection.js"
import { inMemory } from "./driver.js"
import { emptyLog } from "./log.js"

const megabyte = 1024 * 1024

/** Enough to move a log of the usual size into the database, and to log a removal. */
const reserveBytes = 8 * megabyte
const fullBelowBytes = megabyte
const pagesInAStep = 128

/** Infinite where there is no telling. */
const freeBytes = ({ path }: Connection): number => {
  const disk = path === inMemory ? undefined : Result.getOrUndefined(Result.try(() => statfsSync(path)))
  if (!disk?.blocks) return Infinity
  return disk.bsize * (process.getuid?.() === 0 ? disk.bfree : disk.bavail)
}

export const isFull = (db: Connection): boolean => freeBytes(db) < fullBelowBytes

const reserveOf = ({ path }: Connection) => `${realpathSync(path)}-reserve`

/** It never takes the last of the disk. The bytes are random, since a file system may store zeros in no space. */
export const fillReserve = (db: Connection): void => {
  if (db.path === inMemory) return
  Result.try(() => {
    const file = reserveOf(db)
    const held = statSync(file, { throwIfNoEntry: false })?.size ?? 0
    const affordable = Math.min(reserveBytes, held + freeBytes(db) - 2 * fullBelowBytes)
    if (affordable > held) writeFileSync(file, randomBytes(affordable), { mode: 0o600 })
  })
}

/** In steps, because every page that moves passes through the log. */
const giveBackFreePages = (db: Connection) => {
  const free = db.get<{ freelist_count: number }>("PRAGMA freelist_count")?.freelist_count ?? 0
  for (let left = free; left > 0; left -= pagesInAStep) {
    emptyLog(db)
    db.execute(`PRAGMA incremental_vacuum(${pagesInAStep})`)
  }
  emptyLog(db)
}

/** It never yields, so no other write of this process takes the reserve's room. */
export const removeOnFullDisk = <A>(db: Connection, remove: () => A): A => {
  rmSync(reserveOf(db), { force: true })
  // Overwriting the freed pages would take as much log as they hold. They are cut off the file instead.
  db.execute("PRAGMA secure_delete = FAST")
  try {
    const outcome = db.transaction("IMMEDIATE", remove)
    // The removal is stored by now, and the erasure that follows warns of whatever is left.
    Result.try(() => giveBackFreePages(db))
    return outcome
  } finally {
    db.execute("PRAGMA secure_delete = ON")
    fillReserve(db)
  }
}
