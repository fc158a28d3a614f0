/** Sends the writes that wait as one statement, which commits by itself: no lock is held across a round trip. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { type Append, type Commit, Conflict, type Head } from "keelson/engine"
import type { StorageUnavailable } from "keelson/protocol"
import { inputKey, membersOf, stallsOf, tenantKey, usageRowOf } from "../names.js"
import { takePictures } from "../pictures.js"
import { EventsText } from "../rows.js"
import { searchable, toKey } from "../sql-text.js"
import { asksOf } from "../asks.js"
import type { Database } from "./database.js"
import { Doubts } from "./doubts.js"
import { migrations } from "./migrations.js"
import type { News } from "./news.js"

const batchLength = 4 * 1024 * 1024
const conflicts: Readonly<Record<number, Conflict["on"]>> = { [-1]: "seq", [-2]: "input" }

/** The columns that lists filter and sort by. */
export const listing = ({ active, asleep, asking, askingFor, wakeAt, owner, held, info }: Head) => ({
  active,
  asleep,
  asking,
  asks: asksOf({ asking, askingFor }),
  wake: wakeAt,
  stalled: stallsOf(info.failed, held),
  owner: owner === undefined ? undefined : toKey(owner),
  tenant: info.tenant === undefined ? undefined : tenantKey(info.tenant),
  members: membersOf(info) ?? undefined,
  updated: info.time.updated,
  directory: info.directory === undefined ? null : toKey(info.directory),
  parent: info.parentID === undefined ? null : toKey(info.parentID),
  title: searchable(info.title),
})

type Outcome = Effect.Effect<number, Conflict | StorageUnavailable>

interface Write {
  readonly sessionID: string
  readonly row: string
  readonly events: string
  /** Empty for a removal. */
  readonly head: string
  readonly resume: (outcome: Outcome) => void
}

/** Below this, a second sync would cost more than the overlap gives. */
const smallestHalf = 8

/** A session's second write begins the next batch, so that it is checked against the first. */
const takeBatch = (waiting: Set<Write>, most: number) => {
  const batch = new Map<string, Write>()
  let length = 0
  for (const write of waiting) {
    length += write.row.length + write.events.length + write.head.length
    if (batch.size >= most || batch.has(write.sessionID) || (batch.size > 0 && length > batchLength)) break
    batch.set(write.sessionID, write)
    waiting.delete(write)
  }
  return [...batch.values()]
}

/** SQLSTATE classes 22, 23 and 54 blame a value, and not the server. */
const blamesAValue = (error: unknown): boolean =>
  error instanceof Error && (("code" in error && /^(22|23|54)/.test(String(error.code))) || blamesAValue(error.cause))

export const makeGroupCommit = Effect.fnUntraced(function* (db: Database, writer: string, news: News) {
  const waiting = new Set<Write>()
  const unsettled = new Set<Write>()
  const wanted = yield* Latch.make()
  const doubts = new Doubts()

  const finish = (write: Write, outcome: Outcome) => {
    if (unsettled.delete(write)) write.resume(outcome)
  }
  const settle = (write: Write, result = -1) => {
    const on = conflicts[result]
    if (unsettled.has(write)) doubts.forget(write.sessionID)
    finish(write, on ? Effect.fail(new Conflict({ on })) : Effect.succeed(result))
  }
  const reject = (writes: ReadonlyArray<Write>, error: unknown) =>
    Effect.sync(() => writes.forEach((write) => finish(write, Effect.fail(db.unavailable(error)))))

  const answered: Array<readonly [Write, number | undefined]> = []
  const settleAnswered = () => answered.splice(0).forEach(([write, result]) => settle(write, result))

  const send = (batch: ReadonlyArray<Write>): Effect.Effect<void> =>
    db
      .write<{ write: number }>(
        `SELECT keelson.write($1, $2, $3, $4, ${migrations.length}, $5)`,
        `[${batch.map(({ row }) => row).join()}]`,
        batch.map(({ events }) => events).join("\n"),
        batch.map(({ head }) => head).join("\n"),
        writer,
        news.isFirstListener(),
      )
      .pipe(
        Effect.map((rows) => batch.forEach((write, index) => answered.push([write, rows[index]?.write]))),
        // Its callers wait for an answer, and later writes for this loop.
        Effect.catchDefect((defect) =>
          Effect.andThen(Effect.logError("Storing commits met a defect.", Cause.die(defect)), Effect.fail(defect)),
        ),
        Effect.catch((error) => {
          if (blamesAValue(error)) {
            return batch.length > 1
              ? Effect.forEach(batch, (one) => send([one]), { discard: true })
              : reject(batch, error)
          }
          // They may have been stored all the same.
          for (const { sessionID, events } of batch) doubts.add(sessionID, events)
          // Those behind it would only wait as long again to hear the same.
          const all = [...batch, ...waiting]
          waiting.clear()
          return Effect.andThen(reject(all, error), news.somethingChanged)
        }),
      )

  const drain = Effect.gen(function* () {
    yield* wanted.await
    yield* Effect.yieldNow
    wanted.closeUnsafe()
    // Many writers go in two halves, so that this process works for one while the server works for the other.
    while (waiting.size > 0) {
      const batch = takeBatch(waiting, Math.max(smallestHalf, Math.ceil(unsettled.size / 2)))
      if (answered.length === 0) yield* send(batch)
      else
        yield* Effect.all([send(batch), Effect.map(Effect.yieldNow, settleAnswered)], { concurrency: 2, discard: true })
    }
    settleAnswered()
  })
  let closed = false
  yield* Effect.addFinalizer(() => {
    closed = true
    return reject([...unsettled], "it was closed")
  })
  yield* Effect.forkScoped(Effect.forever(drain))

  /** With no head, it removes the session. A caller that is interrupted before its turn withdraws its write. */
  return ({ sessionID, seq, at, events }: Commit, { head, inputs = [], spent, spentBy }: Partial<Append> = {}) =>
    Effect.callback<number, Conflict | StorageUnavailable>((resume) => {
      if (closed) return resume(Effect.fail(db.unavailable("it was closed")))
      const { text, pictures } = takePictures(EventsText.encode(events))
      const row = Object.assign(
        head ? listing(head) : { active: false },
        { id: toKey(sessionID), seq, at, inputs: inputs.map(inputKey), doubted: doubts.has(sessionID, text) },
        pictures.size > 0 && { digests: [...pictures.keys()], pictures: [...pictures.values()] },
        spent && { payer: tenantKey(head?.info.tenant), tokens: spent.tokens, cost: spent.cost },
        spent && usageRowOf(at, spentBy),
      )
      const write = {
        sessionID,
        row: JSON.stringify(row),
        events: text,
        head: head ? JSON.stringify(head) : "",
        resume,
      }
      waiting.add(write)
      unsettled.add(write)
      wanted.openUnsafe()
      return Effect.sync(() => [waiting, unsettled].forEach((writes) => writes.delete(write)))
    })
})
