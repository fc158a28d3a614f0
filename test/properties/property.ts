/** Seeded property tests. PROPERTY_SEED picks other cases, and PROPERTY_RUNS sets how many. */
import { it } from "@effect/vitest"
import { Arbitrary, Cause, Effect, Schema } from "effect"

const seed = process.env.PROPERTY_SEED ?? "keelson"
const runs = Number(process.env.PROPERTY_RUNS ?? 150)

/** `check` asserts, and may return an Effect. A failure prints the smallest input found. */
export const property = (name, inputs, check) =>
  it.live(name, () =>
    Effect.gen(function* () {
      const holds = (input) =>
        Effect.suspend(() => {
          const result = check(input)
          return Effect.isEffect(result) ? result : Effect.void
        }).pipe(
          Effect.as(true),
          Effect.catchCause((cause) => Effect.fail(String(Cause.squash(cause)))),
        )
      const result = yield* Arbitrary.checkEffect(Arbitrary.all(inputs), holds, { seed, runs, size: 30 })
      const failure = Arbitrary.formatCheckFailure(result)
      if (failure !== undefined) throw new Error(`PROPERTY_SEED=${seed}\n${failure}`)
    }),
  )

export const integer = (minimum, maximum) => Arbitrary.schema(Schema.Int.check(Schema.isBetween({ minimum, maximum })))
export const oneOf = (...values) => Arbitrary.map(integer(0, values.length - 1), (index) => values[index])
export const listOf = (item, maxLength, minLength = 0) => Arbitrary.array(item, { minLength, maxLength })
export const textOf = (pieces, maxLength = 20, minLength = 0) =>
  Arbitrary.map(listOf(oneOf(...pieces), maxLength, minLength), (chosen) => chosen.join(""))

/** Characters that parsers trip on. */
export const awkward = [...Array.from("ab1 \n\r\t\"'\\/{}[],:*$`é中😀\u2028\uFEFF\uFFFD\x1b"), "//", "/*", "*/"]
export const anyText = textOf(awkward)

/** JSON values, up to `depth` containers deep. */
export const jsonOf = (depth, text = anyText, key = text) =>
  Arbitrary.flatMap(integer(0, depth === 0 ? 2 : 5), (kind) => {
    if (kind < 3) return [oneOf(null, true, false, 0.5), integer(-1, 600), text][kind]
    const child = jsonOf(depth - 1, text, key)
    return kind === 3 ? listOf(child, 3) : Arbitrary.map(listOf(Arbitrary.all([key, child]), 4), Object.fromEntries)
  })
