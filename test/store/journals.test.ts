import { assert, describe, it } from "@effect/vitest"
import { Effect, Layer, Stream } from "effect"
import { Journal, MemoryJournal } from "keelson/engine"
import { Sqlite } from "keelson/store"
import { entry } from "../../packages/testing/src/journal/samples.js"
import { journalSuite, sharedJournalSuite } from "../../packages/testing/src/journal/suite.js"
import { open, scratchPath } from "./scratch.js"

const journals = {
  "the memory journal": MemoryJournal.layer,
  "the SQLite journal": Layer.unwrap(Effect.map(scratchPath, (path) => Sqlite.layer({ path }))),
  "the SQLite journal with no file": Sqlite.layer({ path: ":memory:" }),
}

describe.each(Object.entries(journals))("%s", (_, layer) => {
  for (const { name, run } of journalSuite) it(name, () => Effect.runPromise(Effect.provide(run, layer)))

  it.effect("resumes writers that arrive together in position order", () =>
    Effect.gen(function* () {
      const journal = yield* Journal
      const resumed = []
      const write = (id) => Effect.map(journal.append(entry(id, 1)), (position) => resumed.push(position))
      yield* Effect.forEach(["a", "b", "c"], write, { concurrency: "unbounded" })
      assert.deepStrictEqual(resumed, [1, 2, 3])
    }).pipe(Effect.provide(layer)),
  )
})

const pairs = {
  "two users of a memory journal": Effect.map(MemoryJournal.make, (journal) => [journal, journal]),
  "two connections to a SQLite file": Effect.flatMap(scratchPath, (path) =>
    Effect.forEach([path, path], (file) => Effect.map(open(file), ({ journal }) => journal)),
  ),
}

describe.each(Object.entries(pairs))("%s", (_, pair) => {
  for (const { name, run } of sharedJournalSuite) it.live(name, () => Effect.flatMap(pair, ([a, b]) => run(a, b)))
})

it.effect("the memory journal tells every subscriber of appends, merged into one", () =>
  Effect.gen(function* () {
    const journal = yield* MemoryJournal.make
    const subscribers = [yield* Stream.toPull(journal.changes), yield* Stream.toPull(journal.changes)]
    for (const id of ["a", "b"]) {
      for (const seq of [1, 2, 3]) yield* journal.append(entry(id, seq))
      for (const next of subscribers) assert.lengthOf(yield* next, 1)
    }
  }),
)
