/** The form of a vendor's rules, and ways to look through a request. */
import * as Predicate from "effect/Predicate"
import { type Fields, listOf, type ProtocolName, stringOf } from "../fields.js"

/** Gives the vendor's complaint about a request's body, if it has one. */
export type Rule = (body: Fields, protocol: ProtocolName) => string | false | undefined

export const firstComplaint = <A>(
  items: Iterable<A>,
  check: (item: A, index: number) => string | false | undefined,
): string | undefined => [...items].map(check).find((complaint) => typeof complaint === "string")

export const allOf =
  (...rules: ReadonlyArray<Rule>): Rule =>
  (body, protocol) =>
    firstComplaint(rules, (rule) => rule(body, protocol))

export const inProtocol =
  (name: ProtocolName, ...rules: ReadonlyArray<Rule>): Rule =>
  (body, protocol) =>
    protocol === name && allOf(...rules)(body, protocol)

export const forModels =
  (names: RegExp, ...rules: ReadonlyArray<Rule>): Rule =>
  (body, protocol) =>
    names.test(stringOf(body.model)) && allOf(...rules)(body, protocol)

/** Refuses a field that is not among `known`, which are parted by white space. */
export const unknownField = (object: Fields, known: string | undefined): string | false => {
  const name = known && Object.keys(object).find((key) => !known.split(/\s+/).includes(key))
  return name ? `Unknown parameter: '${name}'. Extra inputs are not permitted.` : false
}

export const badToolName = (name: unknown, longest: number): string | false =>
  !(/^[\w-]+$/.test(stringOf(name)) && stringOf(name).length <= longest) &&
  `Invalid 'name': it must be 1 to ${longest} letters, digits, underscores or dashes.`

/** Refuses these fields in a request, its messages and their calls. */
export const noFields =
  (...names: ReadonlyArray<string>): Rule =>
  (body) =>
    firstComplaint(
      [body, ...listOf(body.messages).flatMap((message) => [message, ...listOf(message.tool_calls)])],
      (object) => firstComplaint(names, (name) => name in object && `Unsupported parameter: '${name}'.`),
    )

/** Every object within a value, at any depth. */
export function* objectsIn(value: unknown): Generator<Fields> {
  if (Predicate.isObject(value)) yield value
  if (Predicate.isObjectOrArray(value)) for (const inner of Object.values(value)) yield* objectsIn(inner)
}
