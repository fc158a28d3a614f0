/** Prints how much the heap grows while many sessions stream, and what is left of that after an idle hour. */
import { heapStats } from "bun:jsc"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Stream from "effect/Stream"
import { type Model, Sessions } from "keelson/engine"
import { finish, answer, engineOn, checkedTurn } from "../harness/engine.js"
import { range } from "../harness/numbers.js"
import { programInput } from "../harness/program.js"
import { until } from "../harness/wait.js"

/** In MB, over the heap of a warmed-up engine. */
export interface Heaps {
  streaming: number
  idle: number
}

const { database, size } = programInput<{ database: string; size: number }>()
const [replies, leapt] = [Latch.makeUnsafe(), Latch.makeUnsafe()]
let [streaming, aheadMs] = [0, 0]

const heldReply: Model["stream"] = (request) => {
  const hold = Effect.andThen(
    Effect.sync(() => streaming++),
    replies.await,
  )
  return Stream.concat(Stream.make(answer(request)), Stream.fromEffect(Effect.as(hold, finish)))
}

/** Real time, but for leaps, which end every sleep. */
const leaping = (real: Clock.Clock): Clock.Clock => {
  const now = (): number => real.currentTimeMillisUnsafe() + aheadMs
  const changes: Partial<Clock.Clock> = {
    currentTimeMillisUnsafe: now,
    currentTimeMillis: Effect.sync(now),
    sleep: (duration) => Effect.raceFirst(real.sleep(duration), leapt.await),
  }
  return Object.assign(Object.create(real), changes)
}

const anHourPasses = Effect.promise(async () => {
  aheadMs += 3_600_000
  Effect.runSync(leapt.release)
  await Bun.sleep(300)
})

const heapMb = (): number => {
  Bun.gc(true)
  return heapStats().heapSize / 2 ** 20
}

/** Gives the heap at the moment when all were streaming. */
const streamAtOnce = Effect.fnUntraced(function* (count: number) {
  const sessions = yield* Sessions
  streaming = 0
  yield* replies.close
  const converse = (index: number) =>
    Effect.flatMap(sessions.create({ title: "check" }), ({ id }) =>
      checkedTurn(sessions, id, `turn-${index}-`.padEnd(2_000, "x")),
    )
  const turns = Effect.forEach(range(count), converse, { concurrency: "unbounded", discard: true })
  const all = Effect.promise(() => until(`${count} sessions to stream`, () => streaming === count, 60_000))
  const [, heap] = yield* Effect.all([turns, all.pipe(Effect.map(heapMb), Effect.tap(replies.open))], {
    concurrency: 2,
  })
  return heap
})

const heaps = Effect.gen(function* () {
  yield* streamAtOnce(Math.ceil(size / 10))
  yield* anHourPasses
  const before = heapMb()
  const busy = yield* streamAtOnce(size)
  yield* anHourPasses
  return { streaming: busy - before, idle: heapMb() - before } satisfies Heaps
}).pipe(Effect.provide(engineOn(database, heldReply)))

console.log(
  JSON.stringify(
    await Effect.runPromise(Clock.clockWith((real) => Effect.provideService(heaps, Clock.Clock, leaping(real)))),
  ),
)
