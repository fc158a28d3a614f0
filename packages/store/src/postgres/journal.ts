/** The `Journal` port over PostgreSQL. */
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Queue from "effect/Queue"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import { type Commit, Journal } from "keelson/engine"
import { inRealTime, keepGoing } from "../background.js"
import { overFormat1 } from "../format-1.js"
import { HeadText } from "../rows.js"
import { type Database } from "./database.js"
import { makeGroupCommit } from "./group-commit.js"
import * as Reads from "./reads.js"

const pollEvery = "5 seconds"
const listenAgainAfter = "250 millis"

/** Announces others' commits for as long as one connection lasts, and once at its start for any that were missed. */
const listen = Effect.fnUntraced(function* (db: Database, writer: string, announce: Effect.Effect<void>) {
  const connection = yield* (yield* db.connect).pin
  const notices = yield* connection.listen("keelson")
  yield* announce
  const relay = Effect.flatMap(Queue.takeAll(notices), (taken) =>
    taken.some(({ payload }) => payload !== writer) ? announce : Effect.void,
  )
  const check = Effect.delay(db.watched(connection.query("SELECT 1")), pollEvery)
  return yield* Effect.raceFirst(Effect.forever(relay), Effect.forever(check))
}, Effect.scoped)

export const makeJournal = Effect.fnUntraced(function* (db: Database) {
  const [row] = yield* Effect.mapError(
    db.attempt<{ id: string; format: number }>("SELECT id, format FROM keelson.journal"),
    db.cannotOpen,
  )
  if (!row) return yield* db.refuse("Unavailable", "its journal table has lost its row")

  const writer = crypto.randomUUID()
  const changed = yield* PubSub.sliding<void>(1)
  const announce = Effect.asVoid(PubSub.publish(changed, undefined))
  yield* keepGoing("Listening for commits", Effect.ignore(listen(db, writer, announce)), listenAgainAfter)
  yield* announce.pipe(Effect.delay(pollEvery), Effect.forever, Effect.forkScoped)
  const write = yield* makeGroupCommit(db, writer, announce)

  /** A caller that cannot read the head cannot know the next seq, and must still be able to delete. */
  const removeDamaged = Effect.fnUntraced(function* <E>(tombstone: Commit, conflict: E) {
    const stored = yield* Reads.headRow(db, tombstone.sessionID)
    if (!stored || Result.isSuccess(HeadText.decode(stored.head))) return yield* Effect.fail(conflict)
    return yield* write({ ...tombstone, seq: stored.seq + 1 })
  })

  const journal = Journal.of({
    id: row.id,
    append: (append) => write(append.commit, append),
    remove: (tombstone) => Effect.catchTag(write(tombstone), "Conflict", (error) => removeDamaged(tombstone, error)),
    read: (sessionID, range = {}) => Reads.commits(db, sessionID, range),
    since: (position, limit, bytes) => Reads.since(db, position, limit, bytes),
    position: Reads.position(db),
    head: (sessionID) => Reads.head(db, sessionID),
    list: (query) => Reads.list(db, query),
    children: (parentID) => Reads.children(db, parentID),
    findInput: (messageID) => Reads.input(db, messageID),
    usage: (tenant) => Reads.usage(db, tenant),
    // The first emission covers what happened before the subscription.
    changes: Stream.unwrap(
      Effect.map(PubSub.subscribe(changed), (each) =>
        Stream.concat(Stream.succeed(undefined), Stream.fromSubscription(each)),
      ),
    ),
  })
  return row.format === 1 ? overFormat1(journal) : journal
}, inRealTime)
