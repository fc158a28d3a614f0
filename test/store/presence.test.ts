import { existsSync, readdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { assert, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { open, scratchPath } from "./scratch.js"

const startOwner = Effect.fnUntraced(function* (path: string) {
  const child = Bun.spawn([process.execPath, join(import.meta.dirname, "owner-process.ts"), path], { stdin: "pipe" })
  const kill = Effect.promise(() => (child.kill("SIGKILL"), child.exited))
  yield* Effect.addFinalizer(() => kill)
  const { value } = yield* Effect.promise(() => child.stdout.getReader().read())
  return { name: new TextDecoder().decode(value).trim(), kill }
})

it.effect("processes that start together share a new database, and a killed one is dead with its commit kept", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const owners = yield* Effect.forEach([path, path, path], startOwner, { concurrency: "unbounded" })
    const { journal, presence } = yield* open(path)
    for (const { name, kill } of owners) {
      assert.deepStrictEqual(yield* presence.check(name), { alive: true })
      yield* kill
      const lastSeen = Math.round(statSync(join(`${path}-owners`, name)).mtimeMs)
      assert.deepStrictEqual(yield* presence.check(name), { alive: false, lastSeen })
      assert.lengthOf(yield* journal.read(name), 1)
    }
  }),
)

it.effect("engines in one process see each other, through a link too, until one closes", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { presence } = yield* open(path)
    symlinkSync(path, `${path}.link`)
    const other = yield* Effect.gen(function* () {
      const { self } = (yield* open(`${path}.link`)).presence
      // The second look would see it dead if the first had dropped its lock.
      for (const _ of [1, 2]) assert.isTrue((yield* presence.check(self)).alive)
      return self
    }).pipe(Effect.scoped)
    assert.isFalse((yield* presence.check(other)).alive)
    assert.deepStrictEqual(readdirSync(`${path}-owners`), [presence.self])
  }),
)

it.effect("an owner touches its file, and restores it if it is deleted", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { self } = (yield* open(path)).presence
    rmSync(`${path}-owners`, { recursive: true })
    yield* TestClock.adjust("70 seconds")
    assert.strictEqual(statSync(join(`${path}-owners`, self)).mtimeMs, 60_000)
    assert.isTrue((yield* (yield* open(path, true)).presence.check(self)).alive)
  }),
)

const mishaps = {
  deleted: (file) => rmSync(file),
  replaced: (file) => (rmSync(file), writeFileSync(file, "")),
  "removed with its folder": (file) => rmSync(dirname(file), { recursive: true }),
  "moved with its folder": (file) => renameSync(dirname(file), `${dirname(file)}.old`),
}

for (const [name, befall] of Object.entries(mishaps)) {
  it.effect.skipIf(name === "replaced" && process.platform !== "linux")(
    `an owner whose file is ${name} is alive until it is killed`,
    () =>
      Effect.gen(function* () {
        const path = yield* scratchPath
        const owner = yield* startOwner(path)
        const { presence } = yield* open(path, true)
        befall(join(`${path}-owners`, owner.name))
        assert.isTrue((yield* presence.check(owner.name)).alive)
        yield* owner.kill
        assert.isFalse((yield* presence.check(owner.name)).alive)
      }),
  )
}

it.effect("a process that has a dead owner's pid does not keep it alive", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { presence } = yield* open(path)
    const earlier = (yield* startOwner(path)).name.replace(/.{12}$/, "0".repeat(12))
    writeFileSync(join(`${path}-owners`, earlier), "")
    assert.isFalse((yield* presence.check(earlier)).alive)
  }),
)

it.effect("an owner's name never leads out of the folder", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { presence } = yield* open(path)
    for (const name of ["../keelson.db", path, "..", "", "a\0b", `../keelson.db-owners/${presence.self}`]) {
      assert.deepStrictEqual(yield* presence.check(name), { alive: false })
    }
  }),
)

it.live("only the files of long-dead owners are cleaned up", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { self } = (yield* open(path)).presence
    const file = (name: string) => join(`${path}-owners`, name)
    const [old, recent] = [file("host-1-00000000000a"), file("host-2-00000000000b")]
    for (const dead of [old, recent]) writeFileSync(dead, "")
    for (const stale of [old, file(self)]) utimesSync(stale, 1, 1)
    yield* open(path)
    assert.deepStrictEqual([old, recent, file(self)].map(existsSync), [false, true, true])
  }),
)
