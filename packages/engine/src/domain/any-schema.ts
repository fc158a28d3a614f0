/** An Effect Schema or a Standard Schema, as a JSON Schema for the model and a check of what it sends. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "effect/StandardSchema"
import { Metadata } from "keelson/protocol"
import { toEffect } from "./hooks.js"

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
    const decode = Schema.decodeUnknownEffect(schema)
    return (value) => Effect.mapError(decode(value), ({ message }) => message)
  }
  return (value) =>
    Effect.suspend(() => toEffect<StandardSchemaV1.Result<A>, never>(schema["~standard"].validate(value))).pipe(
      Effect.catchCause((cause) => Effect.fail(String(Cause.squash(cause)))),
      Effect.flatMap((result) =>
        result.issues ? Effect.fail(result.issues.map(describeIssue).join("; ")) : Effect.succeed(result.value),
      ),
    )
}
