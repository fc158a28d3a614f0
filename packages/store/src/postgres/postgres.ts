/** Storage in a PostgreSQL database, which many machines may share. */
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Journal, Presence } from "keelson/engine"
import type { DatabaseError } from "../database-error.js"
import { connectionConfig } from "./database.js"
import { makeJournal } from "./journal.js"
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
}

const layer = ({ url, readonly = false }: PostgresOptions): Layer.Layer<Journal | Presence, DatabaseError> =>
  Layer.effectContext(
    Effect.gen(function* () {
      const db = yield* open(url, readonly)
      const presence = yield* makePresence(db)
      return Context.make(Journal, yield* makeJournal(db)).pipe(Context.add(Presence, presence))
    }),
  )

/** A `PgClient` and `SqlClient` with a pool of their own. The tables that they make go in keelson's schema. */
const layerClient = ({ url, ...pool }: PostgresClientOptions) =>
  PgClient.layer({ ...connectionConfig(url), startupParameters: { search_path: "keelson" }, ...pool })

export const Postgres = { layer, layerClient }
