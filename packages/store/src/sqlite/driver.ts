/** The little that keelson needs of SQLite, from Bun's binding or from Node's. Both take the same locks on a file. */
import { pathToFileURL } from "node:url"
import * as Predicate from "effect/Predicate"

export type Access = "readonly" | "readwrite"
export type Value = string | number | Uint8Array | null

export interface Statement {
  run(...values: Array<Value>): { readonly lastInsertRowid: number | bigint }
  get(...values: Array<Value>): unknown
  all(...values: Array<Value>): Array<unknown>
  iterate(): Iterable<unknown>
  /** Node has none: it finalizes a database's statements as it closes it. */
  finalize?(): void
}

export interface Driver {
  execute(sql: string): void
  prepare(sql: string): Statement
  inTransaction(): boolean
  close(): void
}

export const inMemory = ":memory:"

const openOnBun = (path: string, access: Access): Driver => {
  const { Database } = process.getBuiltinModule("bun:sqlite") as typeof import("bun:sqlite")
  const database = new Database(path, { [access]: true })
  return {
    execute: (sql) => database.run(sql),
    prepare: (sql) => database.prepare(sql),
    inTransaction: () => database.inTransaction,
    close: () => database.close(),
  }
}

const openOnNode = (path: string, access: Access): Driver => {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number)
  // These are the releases that can tell whether a transaction is open.
  if (major < 24 && !(major === 22 && minor >= 16)) {
    throw new Error(
      `SQLite needs Node 22.16, Node 24 or later, or Bun, and this is Node ${process.versions.node}. Upgrade, or use PostgreSQL`,
    )
  }
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite")
  // Only a URI keeps Node from creating a missing file.
  const location = path === inMemory ? path : `${pathToFileURL(path).href}?mode=${access === "readonly" ? "ro" : "rw"}`
  const database = new DatabaseSync(location, { readOnly: access === "readonly" })
  return {
    execute: (sql) => database.exec(sql),
    prepare: (sql) => database.prepare(sql),
    inTransaction: () => database.isTransaction,
    close: () => database.close(),
  }
}

/** A binding loads on first use, so that a runtime which has neither can still import the store. */
export const openDriver = process.versions.bun === undefined ? openOnNode : openOnBun

const resultCodes = { SQLITE_BUSY: 5, SQLITE_NOTADB: 26 }

/** Node calls the number `errcode` and Bun `errno`. Its high bits only refine it. */
export const hasCode = (cause: unknown, code: keyof typeof resultCodes): boolean =>
  Predicate.isObject(cause) && (Number(cause.errcode ?? cause.errno) & 0xff) === resultCodes[code]
