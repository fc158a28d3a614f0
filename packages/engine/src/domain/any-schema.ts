/** An Effect Schema or a Standard Schema, as a JSON Schema for the model and a check of what it sends. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "effect/StandardSchema"
import { Metadata } from "keelson/protocol"
import { toEffect } from "./hooks.js"
import { describeThrown, sameJson, toJson } from "./json.js"

/** A Standard Schema that can also describe itself as JSON Schema, as zod 4's can. */
export type DescribedSchema<A> = StandardSchemaV1<unknown, A> & StandardJSONSchemaV1<unknown, A>

export type AnySchema<A> = Schema.Decoder<A> | DescribedSchema<A>

const isEffectSchema = <A>(schema: AnySchema<A>): schema is Schema.Decoder<A> => Schema.isSchema(schema)

/** Throws if it is neither kind, or has no JSON Schema. */
export const jsonSchemaOf = (schema: AnySchema<unknown>): Metadata => {
  if (isEffectSchema(schema)) {
    const { schema: top, definitions } = Schema.toJsonSchemaDocument(schema)
    return { ...top, ...(Object.keys(definitions).length > 0 ? { $defs: definitions } : {}) }
  }
  // Callers in JavaScript, or on zod 3, get here with no help from the types.
  const describer = schema?.["~standard"]?.jsonSchema
  if (!describer) throw new TypeError("must be an Effect Schema, or a Standard Schema with JSON Schema.")
  const { $schema: _, ...described } = describer.input({ target: "draft-2020-12" })
  return described
}

const describeIssue = ({ message, path = [] }: StandardSchemaV1.Issue): string => {
  const field = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".")
  return field === "" ? message : `${field}: ${message}`
}

/** The check fails with words for the model. */
export const checkerOf = <A>(schema: AnySchema<A>): ((value: unknown) => Effect.Effect<A, string>) => {
  if (isEffectSchema(schema)) {
    // The model is shown the schema's JSON form. A hook may give a value in the other, such as a Date.
    const [fromJson, decode] = [
      Schema.decodeUnknownEffect(Schema.toCodecJson(schema)),
      Schema.decodeUnknownEffect(schema),
    ]
    return (value) => Effect.catch(fromJson(value), ({ message }) => Effect.mapError(decode(value), () => message))
  }
  return (value) =>
    Effect.suspend(() => toEffect<StandardSchemaV1.Result<A>, never>(schema["~standard"].validate(value))).pipe(
      Effect.catchCause((cause) => Effect.fail(describeThrown(Cause.squash(cause)))),
      Effect.flatMap((result) =>
        result.issues ? Effect.fail(result.issues.map(describeIssue).join("; ")) : Effect.succeed(result.value),
      ),
    )
}

/** The values that were given, in the fields that the schema read, and its own values in the fields that it filled. */
const overlaid = (given: unknown, read: unknown): unknown => {
  if (given === undefined) return read
  if (Array.isArray(given) && Array.isArray(read) && given.length === read.length)
    return given.map((item, index) => overlaid(item, read[index]))
  if (!Predicate.isObject(given) || !Predicate.isObject(read)) return given
  const own = new Map(Object.entries(given))
  return Object.fromEntries(Object.entries(read).map(([key, field]) => [key, overlaid(own.get(key), field)]))
}

/**
 * Spells out what arguments mean: defaults are filled in, and fields that the schema ignores are gone. It gives nothing
 * for invalid ones. A schema may transform what it reads, so a spelling counts only if it decodes to the same value.
 */
export const completerOf = <A>(schema: AnySchema<A>, { properties }: Metadata) => {
  const check = checkerOf(schema)
  const encode =
    isEffectSchema(schema) && Schema.encodeUnknownEffect(Schema.toCodecJson(schema as Schema.Codec<A, unknown>))
  const declared = Object.entries(Predicate.isObject(properties) ? properties : {})
  const defaults = Object.fromEntries(
    declared.flatMap(([key, field]) => (Predicate.hasProperty(field, "default") ? [[key, field.default]] : [])),
  )
  return Effect.fnUntraced(
    function* (input: Metadata) {
      const decoded = yield* check(input)
      const meaning = toJson(decoded) ?? null
      if (sameJson(meaning, toJson(input))) return input
      const read = encode ? Option.getOrElse(yield* Effect.option(encode(decoded)), () => meaning) : meaning
      const known = declared.filter(([key]) => Object.hasOwn(input, key)).map(([key]) => [key, input[key]])
      for (const spelling of [overlaid(input, read), { ...defaults, ...Object.fromEntries(known) }]) {
        if (!Predicate.isObject(spelling)) continue
        if (sameJson(toJson(spelling), toJson(input))) return input
        const again = yield* Effect.option(check(spelling))
        if (Option.isSome(again) && sameJson(toJson(again.value) ?? null, meaning)) return spelling
      }
      return input
    },
    Effect.catchCause(() => Effect.undefined),
  )
}
