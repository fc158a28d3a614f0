/** Lists heads. Every filter but `search` walks an index in the list's order, so a page costs only its own rows. */
import * as Result from "effect/Result"
import type { Head, HeadQuery } from "keelson/engine"
import { HeadText } from "../rows.js"
import type { Connection } from "./connection.js"

interface Row {
  readonly updated: number
  readonly id: string
  readonly head: string
}

type Filter = readonly [sql: string, ...values: Array<string | number>]

const filtersOf = ({ active, directory, parentID, search, since, after }: HeadQuery): Array<Filter> => {
  const filters: Array<Filter> = []
  if (active) filters.push(["active = 1"])
  if (directory !== undefined) filters.push(["directory = ?", directory])
  if (typeof parentID === "string") filters.push(["parent = ?", parentID])
  if (search !== undefined) filters.push(["instr(lower(title), lower(?)) > 0", search])
  if (since !== undefined) filters.push(["updated >= ?", since])
  if (after !== undefined) filters.push(["(updated, id) < (?, ?)", after.updated, after.id])
  return filters
}

const indexFor = ({ active, directory, parentID }: HeadQuery) => {
  if (active) return "sessions_active"
  if (typeof parentID === "string") return "sessions_by_parent"
  return directory === undefined ? "sessions_by_time" : "sessions_by_directory"
}

/** The indexes keep roots and children apart. SQLite merges the two to list both, which saves two more indexes. */
const kindsFor = ({ parentID }: HeadQuery) => {
  if (parentID === undefined) return ["root = 1", "root = 0"]
  return [parentID === null ? "root = 1" : "root = 0"]
}

const page = (db: Connection, query: HeadQuery, limit: number) => {
  const filters = filtersOf(query)
  const kinds = kindsFor(query)
  const selects = kinds.map((kind) => {
    const conditions = [kind, ...filters.map(([sql]) => sql)].join(" AND ")
    return `SELECT updated, id, head FROM sessions INDEXED BY ${indexFor(query)} WHERE ${conditions}`
  })
  const values = kinds.flatMap(() => filters.flatMap(([, ...values]) => values))
  return db.all<Row>(
    `${selects.join(" UNION ALL ")} ORDER BY updated DESC, id DESC LIMIT ?`,
    ...values,
    rowLimit(limit),
  )
}

/** SQLite takes only an integer, and reads a negative one as no limit. */
export const rowLimit = (limit: number) => Math.min(Math.max(Math.floor(limit), 0), Number.MAX_SAFE_INTEGER)

/** Reads on past damaged heads, since a short page would look like the end of the list. */
export const list = (db: Connection, query: HeadQuery): Array<Head> => {
  const heads: Array<Head> = []
  const limit = query.limit ?? Infinity
  let after = query.after
  while (heads.length < limit) {
    const wanted = limit - heads.length
    const rows = page(db, { ...query, after }, wanted)
    for (const row of rows) {
      const head = HeadText.decode(row.head)
      if (Result.isSuccess(head)) heads.push(head.success)
    }
    if (rows.length < wanted) break
    after = rows.at(-1)
  }
  return heads
}
