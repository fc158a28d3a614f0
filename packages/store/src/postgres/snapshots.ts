/** Each session's latest snapshot. Saving one does not wait for the lock that commits take turns on. */
import * as Effect from "effect/Effect"
import type { Snapshots } from "keelson/engine"
import { packSnapshot, unpackSnapshot } from "../snapshot-data.js"
import { toKey } from "../sql-text.js"
import type { Database } from "./database.js"

/** With the session's row locked, a removal either comes first and is seen, or comes after and deletes this. */
const upsert = `INSERT INTO keelson.snapshots AS old
  SELECT id, $2::float8, $3::bytea FROM keelson.sessions WHERE id = $1 AND head IS NOT NULL AND seq >= $2::float8 FOR SHARE
  ON CONFLICT (session) DO UPDATE SET seq = excluded.seq, data = excluded.data WHERE old.seq <= excluded.seq`

export const makeSnapshots = (db: Database): Snapshots => ({
  load: (sessionID) =>
    db
      .query<{ data: Uint8Array }>("SELECT data FROM keelson.snapshots WHERE session = $1", toKey(sessionID))
      .pipe(Effect.map(([row]) => unpackSnapshot(row))),
  save: Effect.fnUntraced(function* ({ sessionID, seq, text }) {
    const data = yield* packSnapshot(text)
    yield* Effect.mapError(db.write(upsert, toKey(sessionID), seq, data), db.unavailable)
  }),
})
