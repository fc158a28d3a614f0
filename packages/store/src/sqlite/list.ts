/** Lists heads. Every filter but `search` walks an index that holds only its rows. */
import * as Result from "effect/Result"
import type { Head, HeadQuery } from "keelson/engine"
import { tenantKey } from "../names.js"
import { HeadText } from "../rows.js"
import type { Connection } from "./connection.js"

interface Row {
  readonly updated: number
  readonly id: string
  readonly head: string
}

type Filter = readonly [sql: string, ...values: Array<string | number>]

const filtersOf = (query: HeadQuery): Array<Filter> => {
  const { active, awake, asking, dueBy, tenant, directory, parentID, search, since, after } = query
  const filters: Array<Filter> = []
  if (active || awake) filters.push(["active = 1"])
  if (awake) filters.push(["asleep = 0"])
  if (asking) filters.push(["asking = 1"])
  if (dueBy !== undefined) filters.push(["wake <= ?", dueBy])
  if (tenant !== undefined) filters.push(["tenant = ?", tenantKey(tenant)])
  if (directory !== undefined) filters.push(["directory = ?", directory])
  if (typeof parentID === "string") filters.push(["parent = ?", parentID])
  if (search !== undefined) filters.push(["instr(lower(title), lower(?)) > 0", search])
  if (since !== undefined) filters.push(["updated >= ?", since])
  if (after !== undefined) filters.push(["(updated, id) < (?, ?)", after.updated, after.id])
  return filters
}

const indexFor = ({ active, awake, asking, dueBy, tenant, directory, parentID }: HeadQuery) => {
  if (typeof parentID === "string") return "sessions_by_parent"
  if (asking) return "sessions_asking"
  if (tenant !== undefined) return active || awake ? "sessions_active_by_tenant" : "sessions_by_tenant"
  if (dueBy !== undefined) return "sessions_by_wake"
  if (active || awake) return "sessions_active"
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
