import { expect, it } from "@effect/vitest"
import { Effect, Logger } from "effect"
import { Doubts, doubtsKept } from "../../packages/store/src/postgres/doubts.js"
import { makeGroupCommit } from "../../packages/store/src/postgres/group-commit.js"
import { commit } from "../../packages/testing/src/journal/samples.js"

it("an outage leaves a bounded number of doubts, and keeps those of writes that are still tried", () => {
  const doubts = new Doubts()
  const ids = Array.from({ length: 2 * doubtsKept }, (_, n) => `s${n}`)
  for (const [n, id] of ids.entries()) {
    doubts.add(id, "events")
    if (n % 1000 === 0) doubts.add("retried", "events")
  }
  expect(ids.filter((id) => doubts.has(id, "events"))).toEqual(ids.slice(1 - doubtsKept))
  expect([doubts.has("retried", "events"), doubts.has("retried", "others")]).toEqual([true, false])
})

it.effect("a defect in the driver is logged and fails one write, whose retry is sent as doubted", () => {
  const [logged, doubted] = [[], []]
  const news = { somethingChanged: Effect.void, isFirstListener: () => false } as never
  const write = (_, batch) =>
    doubted.push(JSON.parse(batch)[0].doubted) === 1 ? Effect.die("broken") : Effect.succeed([{ write: 7 }])
  return Effect.gen(function* () {
    const store = yield* makeGroupCommit({ write, unavailable: (cause) => ({ cause }) } as never, "writer", news)
    expect(yield* Effect.flip(store(commit("a", 1)))).toEqual({ cause: "broken" })
    expect([yield* store(commit("a", 1)), yield* store(commit("a", 1))]).toEqual([7, 7])
    expect(doubted).toEqual([false, true, false])
    expect(logged).toEqual(["Error"])
  }).pipe(Effect.provide(Logger.layer([Logger.make(({ logLevel }) => logged.push(logLevel))])))
})
