/**
 * A commit's pictures, and a very large commit itself, are written ahead in pieces, a few to a transaction, so that other
 * sessions' commits come between them. Its row then holds only their names, and until that row is stored they mean nothing.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { StorageUnavailable } from "keelson/protocol"
import { takePictures, withPictures } from "../pictures.js"
import { type Connection, pause } from "./connection.js"
import type { GroupCommit } from "./group-commit.js"

const pieceLength = 512 * 1024
const mostInline = 2 * pieceLength

/** JSON never begins with this. */
const mark = "@"

/** Sessions share a picture, so its pieces belong to none. They stay while `picture_uses` names their digest. */
const shared = ""

const isHighSurrogate = (code: number) => code >= 0xd800 && code <= 0xdbff

function* piecesOf(text: string) {
  for (let from = 0, to; from < text.length; from = to) {
    to = from + pieceLength + Number(isHighSurrogate(text.charCodeAt(from + pieceLength - 1)))
    yield [from, text.slice(from, to)] as const
  }
}

/** A stored piece differs only if it is damaged, which must not spread to the next session that shows the picture. */
const keepPiece = `INSERT INTO pieces VALUES (?, ?, ?, ?)
  ON CONFLICT (session, name, start) DO UPDATE SET text = excluded.text WHERE text <> excluded.text`

interface Step {
  readonly length: number
  readonly write: () => void
}

/** The use comes first, so that no removal takes pieces away while they are being written. */
function* pictureSteps(
  db: Connection,
  sessionID: string,
  name: string,
  digest: string,
  picture: string,
): Generator<Step> {
  const use = [sessionID, name, digest]
  yield { length: 0, write: () => db.run("INSERT INTO picture_uses VALUES (?, ?, ?)", ...use) }
  for (const [start, text] of piecesOf(picture)) {
    const write = () => {
      if (!db.get("SELECT 1 FROM picture_uses WHERE session = ? AND name = ? AND digest = ?", ...use)) return
      db.run(keepPiece, shared, digest, start, text)
    }
    yield { length: text.length, write }
  }
}

/** Removes what was written ahead for one commit or, with no `name`, for all of a session's. */
export const discardPieces = (db: Connection, sessionID: string, name?: string): void => {
  const [which, ...values] = name ? ["session = ? AND name = ?", sessionID, name] : ["session = ?", sessionID]
  db.run(`DELETE FROM pieces WHERE ${which}`, ...values)
  const used = db.all<{ digest: string }>(`DELETE FROM picture_uses WHERE ${which} RETURNING digest`, ...values)
  for (const { digest } of used) {
    if (db.get("SELECT 1 FROM picture_uses WHERE digest = ?", digest)) continue
    db.run("DELETE FROM pieces WHERE session = ? AND name = ?", shared, digest)
  }
}

const writeAhead = Effect.fnUntraced(function* (group: GroupCommit, steps: ReadonlyArray<Step>) {
  let batch: Array<Step> = []
  let length = 0
  for (const step of steps) {
    batch.push(step)
    length += step.length
    if (length < pieceLength && step !== steps.at(-1)) continue
    const full = batch
    yield* group.submit(() => Exit.succeed(full.forEach(({ write }) => write())))
    if (length >= pieceLength) yield* pause
    ;[batch, length] = [[], 0]
  }
})

/** Calls `store` with what the commit's row should hold, once all that it names is stored. */
export const inPieces = <A, E>(
  db: Connection,
  group: GroupCommit,
  sessionID: string,
  json: string,
  store: (events: string) => Effect.Effect<A, E>,
): Effect.Effect<A, E | StorageUnavailable> => {
  const { text, pictures } = takePictures(json)
  const fits = text.length <= mostInline
  if (fits && pictures.size === 0) return store(text)
  const name = `${mark}${crypto.randomUUID()}`
  const steps = [...pictures].flatMap(([digest, picture]) => [...pictureSteps(db, sessionID, name, digest, picture)])
  for (const [start, piece] of fits ? [] : piecesOf(text)) {
    const write = () => db.run("INSERT INTO pieces VALUES (?, ?, ?, ?)", sessionID, name, start, piece)
    steps.push({ length: piece.length, write })
  }
  return Effect.andThen(writeAhead(group, steps), () => store(fits ? text : name)).pipe(
    // After a crash, they stay until their session is removed.
    Effect.tapError(() => Effect.sync(() => group.submitAndForget(() => discardPieces(db, sessionID, name)))),
  )
}

const joined = (db: Connection, sessionID: string, name: string): string =>
  db
    .all<{ text: string }>("SELECT text FROM pieces WHERE session = ? AND name = ? ORDER BY start", sessionID, name)
    .map(({ text }) => text)
    .join("")

export const pictureText = (db: Connection, digest: string): string => joined(db, shared, digest)

/** A commit's events as text, wherever they are, with references for its pictures. */
export const commitText = (db: Connection, sessionID: string, stored: string): string =>
  stored.startsWith(mark) ? joined(db, sessionID, stored) : stored

export const wholeText = (db: Connection, sessionID: string, stored: string): string =>
  withPictures(commitText(db, sessionID, stored), (digest) => pictureText(db, digest))
