/** The owners that started as nodes. Others, such as `keelson run`, may share the database, and hold no lease. */
import * as Effect from "effect/Effect"
import { SqlClient } from "effect/sql/SqlClient"

export const recordStart = Effect.fnUntraced(function* (owner: string) {
  const sql = yield* SqlClient
  yield* sql`CREATE TABLE IF NOT EXISTS cluster_starts (owner text PRIMARY KEY)`
  yield* sql`INSERT INTO cluster_starts VALUES (${owner}) ON CONFLICT DO NOTHING`
})

/** False when in doubt. */
export const wasNode = (sql: SqlClient, owner: string): Effect.Effect<boolean> =>
  sql`SELECT 1 FROM cluster_starts WHERE owner = ${owner}`.pipe(
    Effect.timeout("2 seconds"),
    Effect.match({ onFailure: () => false, onSuccess: (rows) => rows.length > 0 }),
  )
