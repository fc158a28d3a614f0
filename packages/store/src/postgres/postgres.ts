/** Storage in a PostgreSQL database, which many machines may share. */
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { ConnectionError, SqlError } from "effect/sql/SqlError"
import { Journal, Presence } from "keelson/engine"
import type { DatabaseError } from "../database-error.js"
import { connectionDefaults } from "./database.js"
import { makeJournal } from "./journal.js"
import { resolveTarget } from "./libpq/target.js"
import { open } from "./open.js"
import { makePresence } from "./presence.js"

export interface PostgresOptions {
  /** `postgres://user:password@host:port/database`. The database must exist. */
  readonly url: string
  /** For a command that only looks: it creates nothing, owns nothing, and every write fails. */
  readonly readonly?: boolean | undefined
}

export interface PostgresClientOptions extends Omit<PgClient.PgPoolConfig, "url"> {
  readonly url: string
  /** The name that the server shows, unless the URL or `PGAPPNAME` gives one. */
  readonly fallbackApplicationName?: string | undefined
}

const layer = ({ url, readonly = false }: PostgresOptions): Layer.Layer<Journal | Presence, DatabaseError> =>
  Layer.effectContext(
    Effect.gen(function* () {
      const db = yield* open(url, readonly)
      const presence = yield* makePresence(db)
      return Context.make(Journal, yield* makeJournal(db)).pipe(Context.add(Presence, presence))
    }),
  )

const clientConfig = Effect.fnUntraced(function* ({ url, fallbackApplicationName, ...pool }: PostgresClientOptions) {
  const settings = pool.startupParameters ? {} : { search_path: "keelson" }
  // Whoever gives the driver's own options for the transport gets the driver's reading of the URL too.
  if ([pool.host, pool.port, pool.path, pool.ssl, pool.stream, pool.keepAlive].some((given) => given !== undefined)) {
    const usual = { applicationName: fallbackApplicationName ?? "keelson", keepAlive: "5 seconds" as const }
    return { ...connectionDefaults, ...usual, url: Redacted.make(url), startupParameters: settings, ...pool }
  }
  const configWith = yield* Effect.mapError(
    resolveTarget(url, fallbackApplicationName),
    (cause) => new SqlError({ reason: new ConnectionError({ cause, message: cause.message, operation: "connect" }) }),
  )
  return { ...connectionDefaults, ...configWith(settings), ...pool }
})

/** A `PgClient` and `SqlClient` with a pool of their own. The tables that they make go in keelson's schema. */
const layerClient = (options: PostgresClientOptions) =>
  Layer.unwrap(Effect.map(clientConfig(options), (config) => PgClient.layer(config)))

export const Postgres = { layer, layerClient }
