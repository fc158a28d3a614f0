/** Lenient readers for payloads that the router passes on, and so must not narrow to the fields that it knows. */
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"

export type Fields = Readonly<Record<string, unknown>>

const decodeJson = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Unknown))

export const isFields = (value: unknown): value is Fields => Predicate.isObject(value)

export const parseFields = (text: unknown): Fields | undefined =>
  Option.getOrUndefined(Option.filter(decodeJson(text), isFields))

export const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

export const objectsOf = (value: unknown): ReadonlyArray<Fields> => listOf(value).filter(isFields)
