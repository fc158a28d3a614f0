import { Database } from "bun:sqlite"
import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Logger } from "effect"
import { commit, entry } from "../../packages/testing/src/journal/samples.js"
import { open, scratchCopy, scratchPath, tamper } from "./scratch.js"

/** Another process reads the files, since closing one here would drop SQLite's locks on it. */
const onDisk = (path) => execFileSync("cat", [path, `${path}-wal`].filter(existsSync), { maxBuffer: Infinity })

const say = (id, seq, length) => {
  const words = `<words of ${id}>`
  const events = [{ _tag: "Updated", title: words.repeat(length) } as const]
  return entry(id, seq, { title: words.repeat(1 + (length % 7)), events })
}

it.effect.each([1, 1000, 100_000])("a removed session's words, said %i times, are in no file while it is open", (n) =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const [{ journal }, other] = [yield* open(path), yield* open(path)]
    yield* Effect.all([journal.append(say("a", 1, n)), journal.append(say("b", 1, n))])
    yield* other.journal.append(say("a", 2, n))
    expect(onDisk(path).includes("words of a")).toBe(true)
    yield* journal.remove(commit("a", 3))
    expect(onDisk(path).includes("words of a")).toBe(false)
    expect((yield* other.journal.read("b"))[0].events).toEqual(say("b", 1, n).commit.events)
  }),
)

it.live("words that moved between pages while other sessions grew and went are erased too", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    const ids = Array.from({ length: 60 }, (_, n) => `s${(n * 37) % 60}`)
    for (let seq = 1; seq <= 20; seq++) {
      const appends = ids.map((id, n) => journal.append(say(id, seq, 1 + ((n * 31 + seq * seq * 17) % 53))))
      yield* Effect.all(appends, { concurrency: "unbounded" })
    }
    const left = []
    for (const id of ids.toSorted()) {
      yield* journal.remove(commit(id, 21))
      if (onDisk(path).includes(`<words of ${id}>`)) left.push(id)
    }
    expect(left).toEqual([])
  }),
)

it.effect("a removal waits for a reader that still sees the words", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    yield* journal.append(say("a", 1, 1))
    using reader = new Database(path, { readonly: true })
    reader.run("BEGIN; SELECT * FROM commits")
    const removal = yield* Effect.forkChild(journal.remove(commit("a", 2)))
    yield* journal.append(say("b", 1, 1))
    yield* journal.append(say("b", 2, 1))
    yield* journal.append(say("b", 3, 1))
    expect(removal.pollUnsafe()).toBeUndefined()
    reader.run("ROLLBACK")
    yield* Fiber.join(removal)
    expect(onDisk(path).includes("words of a")).toBe(false)
  }),
)

it.effect("opening a database of format 1 erases what its deleted sessions left", () =>
  Effect.gen(function* () {
    const path = yield* scratchCopy("format-1.db")
    tamper(
      path,
      `PRAGMA secure_delete = OFF;
      INSERT INTO pieces VALUES ('', '', 0, 'old words' || hex(zeroblob(9000)) || 'old words'); DELETE FROM pieces;
      UPDATE commits SET events = replace(events, '"title":"deleted"', '"title":"old words \\" \\u0000 \\ud83d"')`,
    )
    yield* Effect.scoped(open(path, true))
    expect(onDisk(path).includes("old words")).toBe(true)
    const { journal } = yield* open(path)
    const events = (yield* journal.since(0, Infinity)).flatMap((stored) => stored.events)
    expect(events.filter(({ _tag }) => _tag === "Deleted")).toMatchObject([{ info: { title: "", seq: 3 } }])
    expect(onDisk(path).includes("old words")).toBe(false)
  }),
)

it.live("removals that overlap share one rewrite", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    const ids = Array.from({ length: 16 }, (_, n) => `s${n}`)
    yield* Effect.forEach(ids, (id) => journal.append(say(id, 1, 50)), { concurrency: "unbounded" })
    using watcher = new Database(path, { readonly: true })
    // Each VACUUM adds one to it.
    const rewrites = () => watcher.query<{ schema_version: number }, []>("PRAGMA schema_version").get().schema_version
    const before = rewrites()
    yield* Effect.forEach(ids, (id) => journal.remove(commit(id, 2)), { concurrency: "unbounded" })
    expect(rewrites() - before).toBe(1)
    expect(onDisk(path).includes("words of")).toBe(false)
  }),
)

it.live("a database that is too large to rewrite says so, once", () => {
  const logged = []
  return Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    tamper(path, "INSERT INTO pieces VALUES ('other', '', 0, hex(zeroblob(17000000)))")
    for (const id of ["a", "b"]) yield* Effect.andThen(journal.append(say(id, 1, 1)), journal.remove(commit(id, 2)))
    expect(logged).toEqual([expect.stringContaining("run VACUUM")])
  }).pipe(Effect.provide(Logger.layer([Logger.make(({ message }) => logged.push(String(message)))])))
})
