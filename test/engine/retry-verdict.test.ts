import { expect, it } from "@effect/vitest"
import { Effect, Layer, Schedule } from "effect"
import { Permissions, RetryPolicy, SessionControl } from "keelson/engine"
import { httpFault, makeWorld } from "./world.js"

const badOrder = () => httpFault(400, { message: "roles must alternate between user and assistant" })
const { classify } = RetryPolicy.defaults

it.effect.each([
  ["attempts: 1", RetryPolicy.layerWith({ attempts: 1 })],
  ["classify and schedule alone", Layer.succeed(RetryPolicy, { classify, schedule: Schedule.recurs(0) })],
  ["a stop list", Layer.succeed(RetryPolicy, { ...RetryPolicy.defaults, isFinal: () => true })],
] as const)("with %s, a refusal that could be mended ends the run", ([, retryPolicy]) =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ retryPolicy })
    const outcome = yield* w.send("hi")
    yield* w.fail(badOrder())
    expect((yield* w.ending(outcome)).failure._tag).toBe("InvalidRequest")
  }),
)

it.effect("a mended call counts towards attempts", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ retryPolicy: RetryPolicy.layerWith({ attempts: 2 }) })
    const outcome = yield* w.send("hi")
    yield* w.fail(badOrder())
    yield* w.fail(httpFault(500, { message: "oops" }))
    expect((yield* w.ending(outcome)).failure._tag).toBe("ServerError")
  }),
)

it("layerWith refuses an option that is unknown or ill-typed", () => {
  expect(() => RetryPolicy.layerWith({ attemps: 1 } as never)).toThrow(/^attemps: /)
  expect(() => Permissions.layerWith({ rule: [] } as never)).toThrow(/^rule: /)
  expect(() => RetryPolicy.layerWith({ base: "soon" } as never)).toThrow(/^base: .*duration/)
  expect(() => SessionControl.layerWith({ holds: "false" } as never)).toThrow(/^holds: /)
})

it.effect("with attempts: 1, an overflow is not compacted and tried again", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ retryPolicy: RetryPolicy.layerWith({ attempts: 1 }) })
    const first = yield* w.send("one")
    yield* w.say("Done.")
    yield* w.ending(first)
    const second = yield* w.send("two")
    yield* w.fail(httpFault(400, { message: "prompt is too long" }))
    expect((yield* w.ending(second)).failure._tag).toBe("ContextOverflow")
  }),
)
