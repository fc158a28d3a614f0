/** Carries streamed text between nodes on PostgreSQL's NOTIFY. What it drops, the stored reply makes up for. */
import { randomUUID } from "node:crypto"
import { PgClient } from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import type { Relay, Relayed } from "keelson/engine"
import { makeJoiner, toFrames } from "./frames.js"

/** The number changes when `Relayed` does so in a way that a node of another version would misread. */
const channel = "keelson_live_1"
const mostWaiting = 8192
const pauseBetweenBatches = "25 millis"

export const makeNotifyRelay = Effect.gen(function* () {
  const sql = yield* PgClient
  const self = randomUUID()
  const waiting = yield* Queue.dropping<Relayed>(mostWaiting)

  const sendBatch = (batch: ReadonlyArray<Relayed>) =>
    Effect.forEach(toFrames(self, JSON.stringify(batch)), (frame) => sql.notify(channel, frame), { discard: true })

  yield* Queue.takeAll(waiting).pipe(
    Effect.flatMap((batch) => sendBatch(batch).pipe(Effect.timeout("2 seconds"), Effect.ignore)),
    Effect.andThen(Effect.sleep(pauseBetweenBatches)),
    Effect.forever,
    Effect.forkScoped,
  )

  const listen = Effect.map(sql.listen(channel), (notifications) => {
    const join = makeJoiner(self)
    return Stream.fromQueue(notifications).pipe(
      // Only those who can write the journal can notify, so a batch is trusted as the journal is.
      Stream.map(({ payload }): ReadonlyArray<Relayed> => JSON.parse(join(payload) ?? "[]")),
      Stream.flattenIterable,
    )
  })

  return {
    send: (relayed) => void Queue.offerUnsafe(waiting, relayed),
    incoming: Stream.unwrap(listen).pipe(
      Stream.catchCause(() => Stream.empty),
      Stream.repeat(Schedule.spaced("500 millis")),
    ),
  } satisfies Relay
})
