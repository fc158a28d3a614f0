import { assert, it } from "@effect/vitest"
import { Effect, Layer, Stream } from "effect"
import { Sqlite } from "keelson/store"
import { MemoryJournal } from "../../packages/engine/src/ports/memory-journal.js"
import { journalSuite } from "./journal-suite.js"
import { entry } from "./samples.js"
import { scratchPath } from "./scratch.js"

journalSuite("the memory journal", MemoryJournal.layer)
journalSuite("the SQLite journal", Layer.unwrap(Effect.map(scratchPath, (path) => Sqlite.layer({ path }))))
journalSuite("the SQLite journal with no file", Sqlite.layer({ path: ":memory:" }))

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
