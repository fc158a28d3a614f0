/** What a node is told about its cluster, and what makes that unusable. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { ClusterError } from "./cluster-error.js"

export interface ListenAddress {
  readonly host: string
  readonly port: number
}

export interface NodeSettings {
  /** A `postgres://` URL, the same for every node. */
  readonly database: string | Redacted.Redacted
  /** @deprecated Nodes talk through the database alone, so this has no effect. */
  readonly listen?: ListenAddress | undefined
  /** @deprecated Nodes talk through the database alone, so this has no effect. */
  readonly secret?: string | Redacted.Redacted | undefined
}

/** Gives the database's URL. */
export const checkSettings = Effect.fnUntraced(function* ({ database, listen, secret }: NodeSettings) {
  if (listen ?? secret) yield* Effect.logWarning("A cluster needs no address or secret any more. Remove them.")
  const url = Redacted.isRedacted(database) ? Redacted.value(database) : database
  if (!/^postgres(ql)?:\/\//i.test(url)) {
    return yield* new ClusterError({
      message: "A cluster needs a PostgreSQL database. Give a postgres:// URL with --database or KEELSON_DATABASE.",
    })
  }
  return url
})
