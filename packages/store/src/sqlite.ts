/** Storage in one SQLite file, which the processes of one machine may share. */
import { homedir } from "node:os"
import { isAbsolute, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Journal, Presence } from "keelson/engine"
import type { Copied, CopyFailed, CopyOptions } from "./copy/outcome.js"
import type { DatabaseError } from "./database-error.js"
import { inMemory } from "./sqlite/driver.js"
import { makeJournal } from "./sqlite/journal.js"
import { open } from "./sqlite/open.js"
import { makePresence } from "./sqlite/presence.js"

export interface SqliteOptions {
  /** The file, which is created with its folders if need be, or `:memory:`. */
  readonly path: string
  /** For a command that only looks: it creates nothing, owns nothing, and every write fails. */
  readonly readonly?: boolean | undefined
}

const layer = (options: SqliteOptions): Layer.Layer<Journal | Presence, DatabaseError> => {
  const path = options.path === inMemory ? inMemory : resolve(options.path)
  const readonly = options.readonly ?? false
  const journal = Layer.effect(Journal, Effect.flatMap(open(path, readonly), makeJournal))
  const presence = path === inMemory ? Presence.layerAlone : Layer.effect(Presence, makePresence(path, readonly))
  // The journal opens first, so that a file which it refuses gets no owners' folder.
  return Layer.provideMerge(presence, journal)
}

/** As the XDG specification asks, a relative `XDG_DATA_HOME` is ignored. */
const defaultPath = (env: Readonly<Record<string, string | undefined>>): string => {
  const { XDG_DATA_HOME: data, HOME: home } = env
  return join(data && isAbsolute(data) ? data : join(home || homedir(), ".local", "share"), "keelson", "keelson.db")
}

/** Copies everything or nothing. It loads the PostgreSQL driver only when it runs. */
const copyToPostgres = ({ path, url }: CopyOptions): Effect.Effect<Copied, CopyFailed | DatabaseError> =>
  Effect.promise(() => import("./copy/copy.js")).pipe(Effect.flatMap(({ copy }) => copy({ path: resolve(path), url })))

export const Sqlite = { layer, defaultPath, copyToPostgres }
