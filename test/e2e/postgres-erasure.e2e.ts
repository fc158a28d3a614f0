/** No row in PostgreSQL keeps a deleted session's words. */
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Journal } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { Sqlite } from "keelson/store"
import { afterAll } from "vitest"
import { commit, entry } from "../../packages/testing/src/journal/samples.js"
import { folder } from "../store/fixtures/checks.js"
import { scratchCopy } from "../store/scratch.js"
import { startPostgres } from "./postgres.js"

const postgres = await startPostgres()
afterAll(postgres.dispose)

const newDatabase = Effect.promise(postgres.createDatabase)
const client = (...args: [string, ...Array<string>]) => Effect.promise(() => postgres.client(...args))
const using = (options, body) => Effect.provide(Journal.use(body), Postgres.layer(options))
const tombstones = (journal) =>
  Effect.map(journal.since(0, Infinity), (commits) =>
    commits.flatMap(({ events }) => events).filter(({ _tag }) => _tag === "Deleted"),
  )

it.live("a removal leaves none of them", () =>
  Effect.gen(function* () {
    const url = yield* newDatabase
    const events = [{ _tag: "ToolNoted", id: "call", metadata: { url: `data:,${"private".repeat(1000)}` } } as const]
    yield* using({ url }, (journal) =>
      Effect.all([
        journal.append(entry("a", 1, { title: "private", directory: "/private", events })),
        journal.append(entry("b", 1, { events })),
        journal.snapshots.save({ sessionID: "a", seq: 1, text: "private" }),
      ]),
    )
    const counts = "SELECT (SELECT count(*) FROM keelson.pictures), (SELECT count(*) FROM keelson.snapshots)"
    expect(yield* client("psql", url, "-qAt", "-c", counts)).toContain("1|1")
    yield* using({ url }, (journal) => journal.remove(commit("b", 2)))
    expect(yield* client("pg_dump", url)).toContain("private")
    yield* using({ url }, (journal) => journal.remove(commit("a", 2)))
    expect(yield* client("pg_dump", url)).not.toContain("private")
    expect(yield* client("psql", url, "-qAt", "-c", counts)).toContain("0|0")
  }),
)

it.live("format 1 is read as it is, and loses its tombstones' titles when it is migrated", () =>
  Effect.gen(function* () {
    const url = yield* newDatabase
    const retitle = String.raw`UPDATE keelson.commits SET events = replace(events, '"deleted"', '"a \" \u0000 \ud83d \\"')`
    yield* client("psql", url, "-q", "-vON_ERROR_STOP=1", "-f", join(folder, "format-1.sql"), "-c", retitle)
    expect(yield* using({ url, readonly: true }, tombstones)).toMatchObject([{ info: { title: 'a " \0 \ud83d \\' } }])
    expect(yield* using({ url }, tombstones)).toMatchObject([{ info: { title: "", seq: 3 } }])
  }),
)

it.live("a copy of a SQLite file of format 1 leaves those titles behind", () =>
  Effect.gen(function* () {
    const url = yield* newDatabase
    yield* Sqlite.copyToPostgres({ path: yield* scratchCopy("format-1.db"), url })
    expect(yield* using({ url }, tombstones)).toMatchObject([{ info: { title: "", seq: 3 } }])
  }),
)
