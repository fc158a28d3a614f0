/** Owners' locks, LISTEN and settings last for a session, so a pooler must give each client a session of its own. */
import * as PgConnection from "@effect/sql-pg/PgConnection"
import * as Effect from "effect/Effect"

const backendOf = (connection: PgConnection.PgConnection) =>
  Effect.map(connection.query("SELECT pg_backend_pid() AS pid"), ({ rows }) => rows[0]?.pid)

/** True is certain. A busy pooler may by chance look like one that keeps sessions. */
export const sharesSessions = Effect.fnUntraced(function* (config: PgConnection.Config) {
  const connect = PgConnection.make({ ...config, prepare: false })
  const one = yield* connect
  const first = yield* backendOf(one)
  // A pooler makes up the process id that it greets a client with.
  if (first === one.processId) return false
  return first === (yield* backendOf(yield* connect)) || first !== (yield* backendOf(one))
}, Effect.scoped)
