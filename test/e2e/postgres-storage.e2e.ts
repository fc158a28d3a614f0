/** What the PostgreSQL layer does beyond the journal's contract: opening, owners and outages. */
import { describe, expect, it } from "@effect/vitest"
import { Context, Effect, Layer } from "effect"
import { Journal, Presence } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { open as openKeelson } from "keelson/promise"
import { demoModel } from "keelson/providers"
import { afterAll } from "vitest"
import { startPostgres } from "./postgres.js"

const postgres = await startPostgres()
afterAll(postgres.dispose)

const newDatabase = Effect.promise(postgres.createDatabase)
const sql = (url, statement) => Effect.promise(() => postgres.client("psql", url, "-qAtc", statement))
const open = (url, readonly = false) =>
  Effect.map(Layer.build(Postgres.layer({ url, readonly })), (services) => ({
    journal: Context.get(services, Journal),
    presence: Context.get(services, Presence),
  }))
const refused = (url, readonly?) => Effect.flip(open(url, readonly))

describe("opening", () => {
  it.live("by many nodes at once makes one journal", () =>
    Effect.gen(function* () {
      const url = yield* newDatabase
      const nodes = yield* Effect.all(Array(12).fill(open(url)), { concurrency: "unbounded" })
      expect(new Set(nodes.map(({ journal }) => journal.id)).size).toBe(1)
    }),
  )

  it.live("refuses a newer format, another program's schema, and an empty database that it may only read", () =>
    Effect.gen(function* () {
      const [newer, foreign, empty] = [yield* newDatabase, yield* newDatabase, yield* newDatabase]
      yield* Effect.scoped(open(newer))
      yield* sql(newer, "UPDATE keelson.journal SET format = 99")
      yield* sql(foreign, "CREATE SCHEMA keelson; CREATE TABLE keelson.boats (name text)")
      expect(yield* refused(newer)).toMatchObject({ reason: "Newer", detail: expect.stringContaining("format 99") })
      expect((yield* refused(foreign)).reason).toBe("Foreign")
      expect((yield* refused(empty, true)).reason).toBe("Missing")
      expect(yield* sql(empty, "SELECT 1 FROM pg_namespace WHERE nspname = 'keelson'")).toBe("")
    }),
  )

  it.live.each([
    ["postgres://postgres:hunter2@127.0.0.1:PORT/absent", /database "absent" does not exist/],
    ["postgres://nobody:hunter2@127.0.0.1:PORT/postgres", /role "nobody" does not exist/],
    ["postgres://postgres@127.0.0.1:PORT/absent?password=hunter2", /does not exist/],
    ["postgres://postgres:hunter2@127.0.0.1:PORT/postgres?sslmode=require", /TLS|SSL/],
    ["postgres://postgres:hunter2@127.0.0.1:PORT/postgres?sslmode=maybe", /sslmode/],
    ["postgres://postgres:hunter2@127.0.0.1:no/postgres", /not a valid URL/],
  ])("%j names the cause, and not the password", ([url, cause]) =>
    Effect.gen(function* () {
      const { message } = yield* refused(url.replace("PORT", new URL(postgres.url()).port))
      expect(message).toMatch(cause)
      expect(message).not.toContain("hunter2")
    }),
  )
})

it.live("an owner is alive until it closes, and an outage is nobody's death", () =>
  Effect.gen(function* () {
    const url = yield* newDatabase
    const [watcher, other] = [yield* open(url), yield* open(url)]
    const isAlive = ({ presence }) => Effect.map(watcher.presence.check(presence.self), ({ alive }) => alive)
    expect([yield* isAlive(other), yield* isAlive(yield* Effect.scoped(open(url)))]).toEqual([true, false])

    yield* Effect.promise(postgres.stop)
    expect((yield* Effect.flip(watcher.journal.position))._tag).toBe("StorageUnavailable")
    expect(yield* isAlive(other)).toBe(true)
    yield* Effect.promise(postgres.start)
    expect(yield* Effect.eventually(watcher.journal.position)).toBe(0)
    expect(yield* isAlive(other)).toBe(true)
  }),
)

it("the Promise entry point keeps its sessions there", async () => {
  const options = { model: demoModel(), database: await postgres.createDatabase() }
  const first = await openKeelson(options)
  const { id } = await first.create()
  await first.prompt(id, { text: "hello" })
  await first.close()
  await using second = await openKeelson(options)
  expect((await second.messages(id)).messages).toHaveLength(2)
})
