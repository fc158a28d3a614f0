/** Temporary databases for the SQLite tests. */
import { Database } from "bun:sqlite"
import { copyFileSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Context, Effect, Layer } from "effect"
import { Journal, Presence } from "keelson/engine"
import { Sqlite } from "keelson/store"

export const scratchPath = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "keelson-store-"))),
  (folder) => Effect.sync(() => rmSync(folder, { recursive: true })),
).pipe(Effect.map((folder) => join(folder, "keelson.db")))

export const scratchCopy = (fixture: string) =>
  Effect.tap(scratchPath, (path) =>
    Effect.sync(() => copyFileSync(join(import.meta.dirname, "fixtures", fixture), path)),
  )

export const open = (path: string, readonly = false) =>
  Effect.map(Layer.build(Sqlite.layer({ path, readonly })), (services) => ({
    journal: Context.get(services, Journal),
    presence: Context.get(services, Presence),
  }))

/** Changes a database behind the journal's back. */
export const tamper = (path: string, sql: string) => {
  const database = new Database(path)
  database.run(sql)
  database.close()
}
