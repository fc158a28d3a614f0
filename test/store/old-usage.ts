/** Gives the model calls of a format 1 fixture a price, and says what a journal must then answer. */
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect } from "effect"

export const priceCalls = (table: string) =>
  `UPDATE ${table} SET events = replace(events, '"cost":0', '"cost":0.5') WHERE events LIKE '%"_tag":"Replied"%'`

const dump = readFileSync(join(import.meta.dirname, "fixtures", "format-1.sql"), "utf8")
const replies = dump.split('"_tag":"Replied"').length - 1

export const checkOldUsage = (journal) =>
  Effect.gen(function* () {
    expect((yield* journal.usage()).cost).toBe(replies * 0.5)
    expect(yield* journal.usage(null)).toEqual(yield* journal.usage())
    expect(yield* journal.usage("acme")).toEqual({ tokens: 0, cost: 0 })
    const active = yield* journal.list({ active: true })
    expect(active).not.toEqual([])
    expect(yield* journal.list({ awake: true })).toEqual(active)
    for (const query of [{ tenant: "acme" }, { dueBy: 1e15 }]) expect(yield* journal.list(query)).toEqual([])
  }) as Effect.Effect<void>
