/**
 * A very large commit is written ahead in pieces, each in a transaction of its own, so that other sessions' commits
 * come between them. Its row then holds only their name, and until that row is stored they mean nothing.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { StorageUnavailable } from "keelson/protocol"
import { type Connection, pause } from "./connection.js"
import type { GroupCommit } from "./group-commit.js"

export const pieceLength = 512 * 1024

/** JSON never begins with this. */
const mark = "@"

const isHighSurrogate = (code: number) => code >= 0xd800 && code <= 0xdbff

export const inPieces = Effect.fnUntraced(function* <A, E>(
  db: Connection,
  group: GroupCommit,
  sessionID: string,
  text: string,
  store: (name: string) => Effect.Effect<A, E>,
): Effect.fn.Return<A, E | StorageUnavailable> {
  const name = `${mark}${crypto.randomUUID()}`
  const writePieces = Effect.gen(function* () {
    for (let from = 0; from < text.length;) {
      const to = from + pieceLength + Number(isHighSurrogate(text.charCodeAt(from + pieceLength - 1)))
      const values = [sessionID, name, from, text.slice(from, to)]
      yield* group.submit(() =>
        Exit.succeed(db.run("INSERT INTO pieces (session, name, start, text) VALUES (?, ?, ?, ?)", ...values)),
      )
      from = to
      yield* pause
    }
  })
  // After a crash, they stay until their session is removed.
  const discard = () => db.run("DELETE FROM pieces WHERE session = ? AND name = ?", sessionID, name)
  return yield* Effect.andThen(writePieces, store(name)).pipe(
    Effect.tapError(() => Effect.sync(() => group.submitAndForget(discard))),
  )
})

/** A commit's events as text, wherever they are. */
export const wholeText = (db: Connection, sessionID: string, stored: string): string =>
  stored.startsWith(mark)
    ? db
        .all<{ text: string }>(
          "SELECT text FROM pieces WHERE session = ? AND name = ? ORDER BY start",
          sessionID,
          stored,
        )
        .map(({ text }) => text)
        .join("")
    : stored
