/** Checks what a host's code gives, since plain JavaScript gets no help from the types. */
import * as Duration from "effect/Duration"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import { InvalidInput, ModelRef } from "keelson/protocol"
import type { Limits } from "./limits.js"

export type Shape = Schema.Decoder<unknown>

/** A value that is tested whole, so that fields of its own are no mistake. */
export const kind = (expected: string, test: (value: unknown) => boolean): Shape =>
  Schema.declare((value): value is unknown => test(value), { expected })

export const withMethod = (name: string, expected: string): Shape =>
  kind(expected, (value) => Predicate.hasProperty(value, name) && Predicate.isFunction(value[name]))

export const callback = kind("a function", Predicate.isFunction)
export const modelRef = kind("{ providerID, modelID }", Schema.is(ModelRef))
export const count = Schema.Int.check(Schema.isGreaterThan(0))
export const layer = kind("an Effect Layer", Layer.isLayer)
export const limit = Schema.Union([Schema.Int, kind("Infinity", (value) => value === Infinity)]).check(
  Schema.makeFilter((value) => Number(value) >= 0, { expected: "0 or more" }),
)
export const duration = kind('milliseconds, or a duration such as "3 days"', (value) =>
  typeof value === "number" ? value >= 0 : Option.isSome(Duration.fromInput(value as Duration.Input)),
)

/** It compiles only with a shape for each field of `Bag`, so an option cannot be added and left unchecked. */
export const bag = <Bag>(
  shapes: NoInfer<Record<keyof Bag, Shape>>,
  required: ReadonlyArray<NoInfer<keyof Bag>> = [],
): Shape =>
  Schema.Struct(
    Object.fromEntries(
      Object.entries<Shape>(shapes).map(([name, shape]) => [
        name,
        required.some((one) => one === name) ? shape : Schema.optional(shape),
      ]),
    ),
  )

export const limitsShape = bag<Limits>({
  requestBytes: limit,
  importBytes: limit,
  jsonDepth: limit,
  jsonValues: limit,
  tenantStreams: limit,
  waitingInputs: limit,
  toolOutputBytes: limit,
  subagentDepth: limit,
  stepsPerTurn: limit,
  subscriberBytes: limit,
  hookMs: limit,
  replyCharacters: limit,
  replyParts: limit,
  parallelCalls: limit,
  modelCalls: limit,
})

const format = SchemaIssue.makeFormatterStandardSchemaV1()

/** Names the first field that is unknown or ill-typed. */
export const mistakeIn = (name: string, shape: Shape, value: unknown): string | undefined => {
  const result = Schema.decodeUnknownResult(shape)(value, { onExcessProperty: "error" })
  if (Result.isSuccess(result)) return undefined
  const { path = [], message = "" } = format(result.failure.issue).issues[0] ?? {}
  const field = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".")
  return `${field || name}: ${message}`.slice(0, 1000)
}

/** Throws `InvalidInput` for a mistake. */
export const check = (name: string, shape: Shape, value: unknown): void => {
  const message = mistakeIn(name, shape, value)
  if (message) throw new InvalidInput({ message })
}

/** A rule that is undefined keeps its default. */
export type Some<Rules> = { readonly [Name in keyof Rules]?: Rules[Name] | undefined }

/** A service with some of its rules replaced. Throws `InvalidInput` for a rule that it does not have. */
export const overriding = <Rules extends object>(name: string, defaults: Rules, given: Some<NoInfer<Rules>>): Rules => {
  check(
    name,
    bag<Record<string, unknown>>(Object.fromEntries(Object.keys(defaults).map((rule) => [rule, callback]))),
    given,
  )
  return { ...defaults, ...Object.fromEntries(Object.entries(given).filter(([, rule]) => rule !== undefined)) }
}
