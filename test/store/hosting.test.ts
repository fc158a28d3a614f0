import { Database } from "bun:sqlite"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { list } from "../../packages/store/src/sqlite/list.js"
import { checkOldUsage, priceCalls } from "./old-usage.js"
import { open, scratchCopy, scratchPath, tamper } from "./scratch.js"

it.live("format 1 has the same usage when it is only read, migrated, and opened again", () =>
  Effect.gen(function* () {
    const path = yield* scratchCopy("format-1.db")
    tamper(path, priceCalls("commits"))
    for (const readonly of [true, false, false]) {
      yield* Effect.scoped(Effect.flatMap(open(path, readonly), ({ journal }) => checkOldUsage(journal)))
    }
  }),
)

it.live("each of a host's queries seeks its own rows", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    yield* open(path)
    using database = new Database(path, { readonly: true })
    const planOf = (query) => {
      let plan
      const explain = (sql, ...values) => {
        plan = JSON.stringify(database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(...values))
      }
      Effect.runSync(list({ all: (...args) => (explain(...args), []), get: explain } as never, query))
      return plan
    }
    for (const [query, seek] of [
      [{ awake: true }, "sessions_active (asleep=?)"],
      [{ dueBy: 1 }, "sessions_by_wake (wake<?)"],
      [{ tenant: "a", parentID: null }, "sessions_by_tenant (tenant=? AND root=?)"],
      [{ tenant: "a", active: true }, "sessions_active_by_tenant (tenant=?)"],
      [{ tenant: "a", asking: true }, "sessions_asking (tenant=?)"],
    ]) {
      expect(planOf(query)).toContain(seek)
    }
  }),
)
