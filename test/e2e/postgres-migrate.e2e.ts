/** `keelson migrate`, and PostgreSQL databases of every stored format. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Journal, Sessions } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { textOf } from "keelson/protocol"
import { Sqlite } from "keelson/store"
import { afterAll } from "vitest"
import { makeDatabase } from "../../packages/store/src/postgres/database.js"
import { makePresence } from "../../packages/store/src/postgres/presence.js"
import { commit, entry } from "../../packages/testing/src/journal/samples.js"
import { makeWorld } from "../cli/world.js"
import { refusal } from "../engine/world.js"
import { checkFixture, folder } from "../store/fixtures/checks.js"
import { hostLayer } from "../store/fixtures/host.js"
import { checkKilled } from "../store/fixtures/killed/checks.js"
import { open, scratchCopy, scratchPath, tamper } from "../store/scratch.js"
import { startPostgres } from "./postgres.js"

const postgres = await startPostgres()
afterAll(postgres.dispose)

const newDatabase = Effect.promise(postgres.createDatabase)
const sql = (url, ...args) => Effect.promise(() => postgres.client("psql", url, "-qAt", "-vON_ERROR_STOP=1", ...args))
const sessionCount = (url) => Effect.map(sql(url, "-c", "SELECT count(*) FROM keelson.sessions"), Number)
const using = (storage, body) =>
  Sessions.use((sessions) => Effect.gen(() => body(sessions))).pipe(
    Effect.provide(hostLayer({ storage, autoRecover: false })),
  )
const whyNot = (options) => Effect.map(Effect.flip(Sqlite.copyToPostgres(options)), ({ message }) => message)

describe.each(readdirSync(folder).filter((file) => /\.(db|sql)$/.test(file)))("%s on PostgreSQL", (file) =>
  checkFixture(
    file,
    Effect.gen(function* () {
      const url = yield* newDatabase
      if (file.endsWith(".sql")) yield* sql(url, "-f", join(folder, file))
      else yield* Sqlite.copyToPostgres({ path: yield* scratchCopy(file), url })
      return Postgres.layer({ url })
    }),
  ),
)

checkKilled("postgres", (dump) =>
  Effect.gen(function* () {
    const [url, file] = [yield* newDatabase, yield* scratchPath]
    writeFileSync(file, dump)
    yield* sql(url, "-f", file)
    return Postgres.layer({ url })
  }),
)

it.live.each([1, 2])("format %i is migrated only once its process has gone, which can then store nothing", (format) =>
  Effect.gen(function* () {
    const url = yield* newDatabase
    yield* sql(url, "-f", join(folder, `format-${format}.sql`))
    const opening = (readonly = false) => Layer.build(Postgres.layer({ url, readonly }))
    const older = yield* makeDatabase(url, false)
    yield* Effect.gen(function* () {
      yield* makePresence(older)
      const error = yield* Effect.flip(opening())
      expect(error).toMatchObject({ reason: "InUse", message: expect.stringContaining(`process ${process.pid} on`) })
      yield* opening(true)
      expect(Number(yield* sql(url, "-c", "SELECT format FROM keelson.journal"))).toBe(format)
    }).pipe(Effect.scoped)
    yield* Effect.all([opening(), opening()], { concurrency: 2 })
    for (const write of ["keelson.write('[]', 'older')", "keelson.write('[]', '', '', 'older', 2, false)"])
      expect((yield* Effect.flip(older.query(`SELECT ${write}`))).message).toContain("a newer keelson has migrated it")
  }),
)

describe("a copy", () => {
  it.live("keeps every commit at its position, very large and odd text, and the file as it was", () =>
    Effect.gen(function* () {
      const [path, url] = [yield* scratchPath, yield* newDatabase]
      const texts = ["nul \0 and half a pair \ud83d, 引号 ' \" \\ $1", "😀".repeat(2_500_000)]
      const id = yield* using(Sqlite.layer({ path }), function* (sessions) {
        const { id } = yield* sessions.create({ title: "Odd \0 TITLE" })
        for (const text of texts) yield* sessions.prompt(id, { text })
        return id
      })
      const everything = Journal.use((journal) => Effect.all([Effect.succeed(journal.id), journal.since(0, Infinity)]))
      const [bytes, before] = [
        readFileSync(path),
        yield* Effect.provide(everything, Sqlite.layer({ path, readonly: true })),
      ]

      expect(yield* Sqlite.copyToPostgres({ path, url })).toEqual({ sessions: 1, commits: before[1].length, inputs: 2 })
      expect(readFileSync(path).equals(bytes)).toBe(true)
      expect(Bun.deepEquals(yield* Effect.provide(everything, Postgres.layer({ url })), before)).toBe(true)
      yield* using(Postgres.layer({ url }), function* (sessions) {
        expect(yield* sessions.list({ search: "title" })).toMatchObject([{ id }])
        expect(textOf((yield* sessions.prompt(id, { text: "hello" })).message)).toBe("re: hello")
      })
    }),
  )

  it.live("carries snapshots across, and each picture once", () =>
    Effect.gen(function* () {
      const [path, url] = [yield* scratchPath, yield* newDatabase]
      const events = [{ _tag: "ToolNoted", id: "call", metadata: { url: `data:,${"x".repeat(700_000)}` } } as const]
      yield* Effect.gen(function* () {
        const { journal } = yield* open(path)
        for (const seq of [1, 2, 3]) yield* journal.append(entry("a", seq, { events }))
        yield* journal.append(entry("b", 1, { events }))
        yield* journal.snapshots.save({ sessionID: "a", seq: 2, text: "語" })
      }).pipe(Effect.scoped)
      yield* Sqlite.copyToPostgres({ path, url })
      expect(Number(yield* sql(url, "-c", "SELECT count(*) FROM keelson.pictures"))).toBe(1)
      yield* Effect.gen(function* () {
        const journal = yield* Journal
        yield* journal.remove(commit("b", 2))
        expect(yield* journal.snapshots.load("a")).toBe("語")
        expect(yield* journal.read("a", { newestFirst: true, bytes: 1_000_000 })).toMatchObject([
          { seq: 3, events },
          { seq: 2, events, fillsPage: true },
        ])
      }).pipe(Effect.provide(Postgres.layer({ url })))
    }),
  )

  it.live("carries a damaged session across as it is", () =>
    Effect.gen(function* () {
      const [path, url] = [yield* scratchPath, yield* newDatabase]
      const [broken, sound] = yield* using(Sqlite.layer({ path }), function* (sessions) {
        return [yield* sessions.create(), yield* sessions.create()]
      })
      tamper(path, "UPDATE commits SET events = '[{' || char(0) || 'torn' WHERE position = 1")
      yield* Sqlite.copyToPostgres({ path, url })
      yield* using(Postgres.layer({ url }), function* (sessions) {
        expect(yield* refusal(sessions.prompt(broken.id, { text: "hello" }))).toBe("SessionDamaged")
        expect((yield* sessions.prompt(sound.id, { text: "hello" })).settlement._tag).toBe("Answered")
        yield* sessions.remove(broken.id)
      })
    }),
  )

  it.live.each([
    ["changes a row", "NEW.at := NEW.at + 1; RETURN NEW"],
    ["loses a row", "RETURN NULL"],
  ])("stores nothing if the server %s", ([, fault]) =>
    Effect.gen(function* () {
      const [path, url] = [yield* scratchCopy("format-1.db"), yield* newDatabase]
      yield* Effect.scoped(Layer.build(Postgres.layer({ url })))
      yield* sql(
        url,
        `-cCREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${fault}; END $$`,
        "-cCREATE TRIGGER fault BEFORE INSERT ON keelson.commits FOR EACH ROW WHEN (NEW.position = 7) EXECUTE FUNCTION fault()",
      )
      expect(yield* whyNot({ path, url })).toMatch(/in commits, the row with position 7 reads back differently/)
      expect(yield* sessionCount(url)).toBe(0)
    }),
  )

  it.live("is refused while either side is in use, or the target has sessions", () =>
    Effect.gen(function* () {
      const [path, url, used] = [yield* scratchCopy("format-1.db"), yield* newDatabase, yield* newDatabase]
      const whileOpen = (opening) => Effect.scoped(Effect.andThen(opening, whyNot({ path, url })))
      expect(yield* whileOpen(open(path))).toMatch(/keelson\.db is in use by/)
      expect(yield* whileOpen(Layer.build(Postgres.layer({ url })))).toMatch(/test_\d+ is in use by a running keelson/)
      yield* using(Postgres.layer({ url: used }), function* (sessions) {
        yield* sessions.create()
      })
      expect(yield* whyNot({ path, url: used })).toMatch(/already holds sessions/)
      expect([yield* sessionCount(url), yield* sessionCount(used)]).toEqual([0, 1])
    }),
  )
})

it("keelson migrate moves a host's sessions, and every command then works on them", async () => {
  const { keelson, sessions } = makeWorld()
  const url = (await postgres.createDatabase()).replace("postgres@", "postgres:hunter2@")
  await keelson("run", "hello")
  const [{ id }] = await sessions()
  const moved = await keelson("migrate", "--to", url)
  expect(moved).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Copied 1 session, \d+ commits and 1 input/) })
  const again = await keelson("migrate", "--to", url)
  expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining("already holds a copy of this database") })
  expect(moved.stdout + again.stderr).not.toContain("hunter2")

  for (const command of [["sessions"], ["inspect", id], ["export", id]]) {
    expect(await keelson(...command, "--database", url)).toEqual(await keelson(...command))
  }
  for (const command of [
    ["run", "--continue", "hello"],
    ["fork", id],
    ["delete", id],
  ]) {
    expect(await keelson(...command, "--database", url)).toMatchObject({ code: 0 })
  }
})
