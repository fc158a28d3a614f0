/** What the journal hears of commits through NOTIFY. */
import * as Effect from "effect/Effect"
import * as PubSub from "effect/PubSub"
import * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import * as SchemaJITCompiler from "effect/schema/SchemaJITCompiler"
import * as Stream from "effect/Stream"
import type { CommitHeader } from "keelson/engine"
import { keepGoing } from "../background.js"
import { fromKey } from "../sql-text.js"
import { type Database, rowsOf } from "./database.js"
import { becomeFirst, joinListeners } from "./listeners.js"

const pollEvery = "5 seconds"
const listenAgainAfter = "250 millis"
/** A listener that falls further behind finds a gap in the positions, and reads the commits there. */
const mostWaiting = 16_384

const Notice = Schema.Tuple([Schema.String, Schema.Finite, Schema.String, Schema.Finite, Schema.NullOr(Schema.String)])
// Every node hears of every commit, which repays compiling the check.
SchemaJITCompiler.enable(Notice.ast)
const isNotice = Schema.is(Notice)

/** Gives nothing for a notice that has no headline, or that another program sent. */
const headlineOf = (payload: string, writer: string): CommitHeader | undefined => {
  try {
    const notice: unknown = JSON.parse(payload)
    if (!isNotice(notice)) return undefined
    const [by, position, id, seq, key] = notice
    const tenant: unknown = key === null ? undefined : JSON.parse(key)
    if (tenant !== undefined && typeof tenant !== "string") return undefined
    return { position, sessionID: fromKey(id), seq, tenant, own: by === writer }
  } catch {
    return undefined
  }
}

export type News = Effect.Success<ReturnType<typeof makeNews>>

export const makeNews = Effect.fnUntraced(function* (db: Database, writer: string) {
  const heard = yield* PubSub.sliding<CommitHeader | undefined>(mostWaiting)
  const somethingChanged = Effect.asVoid(PubSub.publish(heard, undefined))

  let isFirst = false

  /** Lasts as long as one connection, and starts by telling of whatever was missed. */
  const listen = Effect.gen(function* () {
    const connection = yield* (yield* db.connect).pin
    yield* Effect.addFinalizer(() => Effect.sync(() => (isFirst = false)))
    const notices = yield* connection.listen("keelson")
    yield* db.watched(connection.query(joinListeners))
    yield* somethingChanged
    const relay = Effect.flatMap(Queue.takeAll(notices), (taken) =>
      PubSub.publishAll(
        heard,
        taken.map(({ payload }) => headlineOf(payload, writer)),
      ),
    )
    const check = Effect.gen(function* () {
      const [row] = yield* db.watched(
        rowsOf<{ first: boolean }>(connection, isFirst ? "SELECT true AS first" : becomeFirst),
      )
      isFirst = row?.first === true
      yield* Effect.sleep(pollEvery)
    })
    return yield* Effect.raceFirst(Effect.forever(relay), Effect.forever(check))
  }).pipe(Effect.scoped)

  yield* keepGoing("Listening for commits", Effect.ignore(listen), listenAgainAfter)
  yield* somethingChanged.pipe(Effect.delay(pollEvery), Effect.forever, Effect.forkScoped)

  // The first emission covers what happened before the subscription.
  const headlines = Stream.unwrap(
    Effect.map(PubSub.subscribe(heard), (each) =>
      Stream.concat(Stream.succeed(undefined), Stream.fromSubscription(each)),
    ),
  )
  const changes: Stream.Stream<void> = headlines.pipe(
    Stream.chunks,
    Stream.filter((news) => news.some((headline) => !headline?.own)),
    Stream.map(() => undefined),
  )
  return { headlines, changes, somethingChanged, isFirstListener: () => isFirst }
})
