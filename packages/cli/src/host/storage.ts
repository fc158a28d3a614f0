/** Chooses the database. Commands that only read the disk use this alone, and need no config. */
import { Sqlite } from "keelson/store"
import type { Env } from "../config/document.js"

export interface StorageOptions {
  readonly env: Env
  /** Defaults to `KEELSON_DATABASE`, and then to the user's data folder. */
  readonly database?: string | undefined
  readonly readonly?: boolean | undefined
}

export const databasePath = ({ env, database }: StorageOptions): string =>
  database || env.KEELSON_DATABASE || Sqlite.defaultPath(env)

export const storageLayer = (options: StorageOptions) =>
  Sqlite.layer({ path: databasePath(options), readonly: options.readonly ?? false })
