/** The kinds of field that a config's schemas are made of. Each is optional, because another file may supply it. */
import * as Schema from "effect/Schema"

/** Annotated, because Effect does not export the name of this type, which a declaration file would need. */
export const optional: typeof Schema.optionalKey = Schema.optionalKey
export const Text = optional(Schema.String)
export const Flag = optional(Schema.Boolean)
export const Texts = optional(Schema.Array(Schema.String))
export const named = <S extends Schema.Top>(value: S) => optional(Schema.Record(Schema.String, value))
export const TextByName = named(Schema.String)

const Positive = Schema.Int.check(Schema.isGreaterThan(0))
export const Count = optional(Positive)
export const Whole = optional(Schema.Int.check(Schema.isGreaterThanOrEqualTo(0)))
export const Amount = optional(Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0)))
/** Milliseconds, or `false` for no limit. */
export const Timeout = optional(Schema.Union([Positive, Schema.Literal(false)]))
