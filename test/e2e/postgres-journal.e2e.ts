import { Context, Effect, Layer, Queue, Stream } from "effect"
import { Journal } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { journalSuite, sharedJournalSuite } from "keelson/testing"
import { afterAll, expect, test, vi } from "vitest"
import { entry } from "../../packages/testing/src/journal/samples.js"
import { startPostgres } from "./postgres.js"

const server = await startPostgres()
afterAll(server.dispose)

for (const { name, run } of journalSuite) {
  test(name, async () => Effect.runPromise(Effect.provide(run, Postgres.layer({ url: await server.createDatabase() }))))
}

for (const { name, run } of sharedJournalSuite) {
  test(`two nodes that start together: ${name}`, async () => {
    const url = await server.createDatabase()
    const node = () => Effect.map(Layer.build(Postgres.layer({ url })), Context.get(Journal))
    const nodes = Effect.all([node(), node()], { concurrency: 2 })
    await Effect.runPromise(Effect.scoped(Effect.flatMap(nodes, ([one, two]) => run(one, two))))
  })
}

test("a process that is alone announces no commit, and one that joins hears of every commit after its start", async () => {
  const url = await server.createDatabase()
  const node = Effect.map(Layer.build(Layer.fresh(Postgres.layer({ url }))), Context.get(Journal))
  const holders = (lock) =>
    server.client("psql", url, "-Atc", `SELECT count(*) FROM pg_locks WHERE classid = 1818850164 AND objid = ${lock}`)
  const held = (lock, count) =>
    Effect.promise(() => vi.waitFor(async () => expect(Number(await holders(lock))).toBe(count), 10_000))
  const positionsHeardBy = Effect.fnUntraced(function* (journal) {
    const heard = yield* Stream.toQueue(journal.headlines, { capacity: "unbounded" })
    yield* Queue.take(heard)
    return Effect.map(Effect.repeat(Queue.take(heard), { until: Boolean }), ({ position }) => position)
  })
  const write = (journal, seq) => journal.append(entry("a", seq))
  const story = Effect.gen(function* () {
    const first = yield* node
    yield* held(1, 1)
    const nextOwn = yield* positionsHeardBy(first)
    yield* write(first, 1)
    const second = yield* node
    yield* held(2, 1)
    const next = yield* positionsHeardBy(second)
    yield* write(first, 2)
    yield* write(second, 3)
    expect([yield* nextOwn, yield* nextOwn]).toEqual([2, 3])
    expect([yield* next, yield* next]).toEqual([2, 3])
  })
  await Effect.runPromise(Effect.scoped(story))
})
