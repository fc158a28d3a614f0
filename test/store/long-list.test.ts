/** A list without a limit is read a part at a time. */
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { entry } from "../../packages/testing/src/journal/samples.js"
import { open, scratchPath } from "./scratch.js"

it.live("a commit does not wait for it, and a session that changes meanwhile is in it once", () =>
  Effect.gen(function* () {
    const { journal } = yield* open(yield* scratchPath)
    const ids = Array.from({ length: 6000 }, (_, n) => `s${n}`)
    yield* Effect.forEach(ids, (id, n) => journal.append(entry(id, 1, { updated: n })), { concurrency: "unbounded" })
    const listing = yield* Effect.forkChild(journal.list({}), { startImmediately: true })
    yield* journal.append(entry("s4000", 2, { updated: 9000 }))
    expect(listing.pollUnsafe()).toBeUndefined()
    const expected = ["s4000", ...ids.toReversed().filter((id) => id !== "s4000")]
    expect((yield* Fiber.join(listing)).map(({ info }) => info.id)).toEqual(expected)
    expect((yield* journal.list({ limit: 5500 })).map(({ info }) => info.id)).toEqual(expected.slice(0, 5500))
  }),
)
