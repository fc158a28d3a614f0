/** What `sessions` and `inspect` share: a read-only journal, and the words for a stored status and a time. */
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Head, MemoryJournal, Presence } from "keelson/engine"
import { databasePath, storageLayer } from "keelson/host"

export interface StoredOptions {
  readonly json: boolean
  readonly database: string | undefined
}

/** A missing file that was named is an error. A missing default one only means that nothing has run yet. */
export const readOnlyStorage = ({ database }: StoredOptions) => {
  const { env } = process
  const unused = !database && !env.KEELSON_DATABASE && !existsSync(databasePath({ env }))
  return unused
    ? Layer.merge(MemoryJournal.layer, Presence.layerAlone)
    : storageLayer({ env, database, readonly: true })
}

/** The stored status says "busy" even when the process that was busy is gone, so that is checked first. */
export const stateOf = Effect.fnUntraced(function* ({ status, owner }: Head) {
  if (status.type === "idle") return "idle"
  const presence = yield* Presence
  if (owner === undefined || !(yield* presence.check(owner)).alive) return "interrupted"
  return status.type === "busy" && status.waiting !== undefined ? "waiting" : status.type
})

/** Local time, as `2026-01-31 14:05:09`. */
export const formatTime = (epochMs: number): string => {
  const offsetMs = new Date(epochMs).getTimezoneOffset() * 60_000
  const local = new Date(epochMs - offsetMs)
  // A provider may report a reset time that is beyond any date.
  return Number.isNaN(local.getTime()) ? String(epochMs) : local.toISOString().slice(0, 19).replace("T", " ")
}
