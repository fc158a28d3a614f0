/** Tenants, timers and usage on their way into PostgreSQL. */
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Journal } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { Sqlite } from "keelson/store"
import { afterAll } from "vitest"
import { entry } from "../../packages/testing/src/journal/samples.js"
import { folder } from "../store/fixtures/checks.js"
import { checkOldUsage, priceCalls } from "../store/old-usage.js"
import { open, scratchCopy, scratchPath, tamper } from "../store/scratch.js"
import { startPostgres } from "./postgres.js"

const postgres = await startPostgres()
afterAll(postgres.dispose)

const newDatabase = Effect.promise(postgres.createDatabase)
const sql = (url, ...args) => Effect.promise(() => postgres.client("psql", url, "-qAt", "-vON_ERROR_STOP=1", ...args))
const using = (options, body) => Effect.provide(Journal.use(body), Postgres.layer(options))

it.live("format 1 has the same usage when it is only read, migrated, or copied from SQLite", () =>
  Effect.gen(function* () {
    const [url, copy, path] = [yield* newDatabase, yield* newDatabase, yield* scratchCopy("format-1.db")]
    yield* sql(url, "-f", join(folder, "format-1.sql"), "-c", priceCalls("keelson.commits"))
    tamper(path, priceCalls("commits"))
    yield* Sqlite.copyToPostgres({ path, url: copy })
    for (const options of [{ url, readonly: true }, { url }, { url: copy }]) yield* using(options, checkOldUsage)
  }),
)

it.live("a copy keeps tenants, waits, names and usage", () =>
  Effect.gen(function* () {
    const [url, path] = [yield* newDatabase, yield* scratchPath]
    const [tenant, spent] = ["a \0 \ud83d", { tokens: 7, cost: 0.1 + 0.2 }]
    const plain = entry("a", 1, { tenant, active: true, inputs: [tenant] })
    const head = { ...plain.head, asleep: true, asking: true, wakeAt: 5 }
    yield* Effect.scoped(Effect.flatMap(open(path), ({ journal }) => journal.append({ ...plain, head, spent })))
    yield* Sqlite.copyToPostgres({ path, url })
    const found = yield* using({ url }, (journal) =>
      Effect.all([
        journal.list({ tenant, asking: true, dueBy: 5 }),
        journal.list({ awake: true }),
        journal.findInput(tenant),
        journal.usage(tenant),
      ]),
    )
    expect(found).toEqual([[head], [], { sessionID: "a", seq: 1 }, spent])
  }),
)

it.live("a write that is tried again after its answer was lost counts once", () =>
  Effect.gen(function* () {
    const url = yield* newDatabase
    yield* using({ url }, (journal) => journal.position)
    const row = {
      id: "a",
      seq: 1,
      at: 1,
      active: false,
      payer: "null",
      username: "null",
      day: 0,
      model: "",
      tokens: 7,
      cost: 1,
    }
    for (const tried of [row, { ...row, doubted: true }]) {
      const write = `SELECT keelson.write('${JSON.stringify([tried])}', '[]', '{}', 'writer', format, false) FROM keelson.journal`
      expect(yield* sql(url, "-c", write)).toBe("1\n")
    }
    expect(yield* using({ url }, (journal) => journal.usage())).toEqual({ tokens: 7, cost: 1 })
  }),
)
