/** Each session's latest snapshot. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Snapshots } from "keelson/engine"
import { packSnapshot, unpackSnapshot } from "../snapshot-data.js"
import { type Connection, patiently } from "./connection.js"
import type { GroupCommit } from "./group-commit.js"
import { isFull } from "./room.js"

const select = "SELECT data FROM snapshots JOIN sessions ON key = session WHERE id = ?"

const upsert = `INSERT INTO snapshots SELECT key, ?, ? FROM sessions WHERE id = ? AND head IS NOT NULL AND seq >= ?
  ON CONFLICT (session) DO UPDATE SET seq = excluded.seq, data = excluded.data WHERE seq <= excluded.seq`

export const makeSnapshots = (db: Connection, group: GroupCommit): Snapshots => ({
  load: (sessionID) =>
    Effect.map(
      patiently(() => db.get<{ data: Uint8Array }>(select, sessionID), db.unavailable),
      unpackSnapshot,
    ),
  save: Effect.fnUntraced(function* ({ sessionID, seq, text }) {
    // The last of the disk is for commits.
    if (isFull(db)) return
    const data = yield* packSnapshot(text)
    yield* group.submit(() => Exit.succeed(db.run(upsert, seq, data, sessionID, seq)))
  }),
})
