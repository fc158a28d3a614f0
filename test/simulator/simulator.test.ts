import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { RetryPolicy, Tool } from "keelson/engine"
import { simulate } from "keelson/testing"

it.effect("three hundred seeds keep every invariant", () =>
  Effect.gen(function* () {
    expect((yield* simulate({ runs: 300 })).commits).toBeGreaterThan(3_000)
  }),
)

it.effect("a seed replays exactly", () =>
  Effect.gen(function* () {
    const record = Effect.fnUntraced(function* (seed) {
      const appends = []
      const journal = (disk) => ({ ...disk, append: (append) => (appends.push(append), disk.append(append)) })
      yield* simulate({ seed, runs: 10, journal })
      return JSON.stringify(appends)
    })
    expect(yield* record(7)).toBe(yield* record(7))
    expect(yield* record(7)).not.toBe(yield* record(8))
  }),
)

it.effect("a host's own tools and layers take part, real promises included", () =>
  Effect.gen(function* () {
    const charged = []
    const charge = Tool.make({
      name: "charge",
      description: "Charges a card.",
      input: Schema.Struct({ cents: Schema.Finite }),
      run: (_, { id }) => Effect.promise(async () => `receipt ${charged.push(id)}`),
    })
    const retryPolicy = RetryPolicy.layerWith({ fallbacks: [{ providerID: "simulated", modelID: "other" }] })
    yield* simulate({ runs: 40, tools: [{ tool: charge, input: { cents: 5 } }], engine: { retryPolicy } })
    expect(charged.length).toBeGreaterThan(5)
    expect(new Set(charged).size).toBe(charged.length)
  }),
)
