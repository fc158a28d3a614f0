/** Reads a call's arguments as the model meant them: models quote numbers, flags and lists, and send null for "none". */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import type { Metadata } from "keelson/protocol"

const deepest = 32

const fieldsOf = (value: unknown): Metadata => (Predicate.isObject(value) ? value : {})

/** The schemas that a value may follow, with references and unions opened. */
const optionsOf = (schema: unknown, root: Metadata, depth = 0): ReadonlyArray<Metadata> => {
  const node = fieldsOf(schema)
  if (depth > 4) return [{}]
  if (typeof node.$ref === "string") {
    const path = node.$ref.split("/").slice(1)
    return optionsOf(
      path.reduce<unknown>((value, name) => fieldsOf(value)[name], root),
      root,
      depth + 1,
    )
  }
  const union = node.anyOf ?? node.oneOf
  return Array.isArray(union) && !node.type ? union.flatMap((option) => optionsOf(option, root, depth + 1)) : [node]
}

const typesOf = (value: unknown): ReadonlyArray<string> => {
  if (value === null) return ["null"]
  if (Array.isArray(value)) return ["array"]
  return Number.isInteger(value) ? ["number", "integer"] : [typeof value]
}

const admits = (value: unknown) => (option: Metadata) =>
  (option.type === undefined || typesOf(value).some((type) => [option.type].flat().includes(type))) &&
  (!Array.isArray(option.enum) || option.enum.includes(value))

/** A long run of digits is an id, which a number would round. */
const unquoted = (text: string): unknown => {
  const parsed = Result.getOrUndefined(
    Result.try((): unknown => JSON.parse(text.replace(/^(True|False)$/, (flag) => flag.toLowerCase()))),
  )
  return typeof parsed === "number" && Math.abs(parsed) > Number.MAX_SAFE_INTEGER ? undefined : parsed
}

const read = (value: unknown, schema: unknown, root: Metadata, depth: number): unknown => {
  const options = optionsOf(schema, root)
  const [option, ...others] = options.filter(admits(value))
  if (!option && typeof value === "string") {
    const meant = unquoted(value)
    return typeof meant !== "string" && meant !== undefined && options.some(admits(meant))
      ? read(meant, schema, root, depth)
      : value
  }
  // Of two shapes that both fit, there is no telling which was meant.
  if (!option || others.length > 0 || depth > deepest) return value
  if (Array.isArray(value)) return value.map((item) => read(item, option.items, root, depth + 1))
  if (!Predicate.isObject(value)) return value
  const properties = fieldsOf(option.properties)
  const isNone = (name: string) =>
    value[name] === null &&
    ![option.required].flat().includes(name) &&
    !optionsOf(properties[name], root).some(admits(null))
  return Object.fromEntries(
    Object.keys(value)
      .filter((name) => !isNone(name))
      .map((name) => [name, read(value[name], properties[name], root, depth + 1)]),
  )
}

/** Changes only what the schema would refuse as it is. */
export const readArguments = (input: Metadata, parameters: Metadata): Metadata =>
  fieldsOf(read(input, parameters, parameters, 0))
