/** Rewrites the forms of a tool's schema that vendors refuse. The tool still checks its input against the original. */
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Struct from "effect/Struct"
import { type Fields, fieldsOf, isFields, itemsOf } from "../json.js"
import { intersection, mapChildren, target } from "./walk.js"

/** How many references and combinations deep the top of a schema is followed. */
const deepestTop = 4

/** An object that fits any of these: it has all of their properties, and requires what each of them does. */
const union = (branches: ReadonlyArray<Fields>): Fields => {
  const forms = new Map<string, Map<string, unknown>>()
  for (const [name, form] of branches.flatMap((branch) => Object.entries(fieldsOf(branch.properties)))) {
    forms.set(name, (forms.get(name) ?? new Map<string, unknown>()).set(JSON.stringify(form), form))
  }
  const properties = [...forms].map(([name, distinct]) => {
    const anyOf = [...distinct.values()]
    return [name, anyOf.length === 1 ? anyOf[0] : { anyOf }] as const
  })
  const required = itemsOf(branches[0]?.required).filter((name) =>
    branches.every((branch) => itemsOf(branch.required).includes(name)),
  )
  return { properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) }
}

/** OpenAI and Anthropic take only a plain object at the top. */
const flatTop = (schema: Fields, root: Fields, depth: number): Fields => {
  const own = Struct.omit(schema, ["$ref", "allOf", "anyOf", "oneOf", "enum", "const", "not"])
  if (depth === deepestTop) return own
  const flat = (list: unknown) => itemsOf(list).map((branch) => flatTop(fieldsOf(branch), root, depth + 1))
  const referred = target(root, schema.$ref)
  const choices = [schema.anyOf, schema.oneOf].filter(Array.isArray).map((list) => union(flat(list)))
  return intersection([...flat(referred && [referred]), ...flat(schema.allOf), ...choices, own])
}

type Mend = (schema: Fields, root: Fields) => Fields | false

const typeNames = new Set<unknown>(["object", "array", "string", "integer", "number", "boolean", "null"])

/** Vendors check a schema against JSON Schema's own, and refuse the request for one keyword with the wrong kind of value. */
const keywordForms: ReadonlyArray<readonly [keywords: RegExp, holds: (value: unknown) => boolean]> = [
  [/^type$/, (value) => [value].flat().every((name) => typeNames.has(name))],
  [/^(minimum|maximum|exclusiveM(in|ax)imum|multipleOf|m(in|ax)(Items|Length|Properties))$/, Predicate.isNumber],
  [/^(title|description|pattern|format)$/, Predicate.isString],
  [/^(required|enum|examples|anyOf|oneOf|allOf)$/, Array.isArray],
]

const isWellFormed = (value: unknown, keyword: string): boolean =>
  keywordForms.every(([keywords, holds]) => !keywords.test(keyword) || holds(value))

/** Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag beside it. */
const exclusive =
  (flag: string, bound: string): Mend =>
  (schema) =>
    schema[flag] === true && { ...Struct.omit(schema, [bound]), [flag]: schema[bound] }

const mends: ReadonlyArray<Mend> = [
  exclusive("exclusiveMinimum", "minimum"),
  exclusive("exclusiveMaximum", "maximum"),
  (schema) => Record.filter(schema, isWellFormed),
  // A list as `items` is an older draft's tuple.
  (schema) =>
    Array.isArray(schema.items) && { ...schema, items: schema.items.length > 0 ? { anyOf: schema.items } : {} },
  (schema) => [schema.type].flat().includes("array") && !isFields(schema.items) && { ...schema, items: {} },
  (schema) =>
    "required" in schema && { ...schema, required: [...new Set(itemsOf(schema.required).filter(Predicate.isString))] },
  (schema, root) => "$ref" in schema && !target(root, schema.$ref) && Struct.omit(schema, ["$ref"]),
]

export const portableSchema = (parameters: Fields): Fields => {
  const root = { ...flatTop(parameters, parameters, 0), type: "object" }
  const mended = (schema: Fields): Fields =>
    mapChildren(
      mends.reduce((current, mend) => mend(current, root) || current, schema),
      mended,
    )
  return mended({ properties: {}, ...Struct.omit<Fields, ["$schema"]>(root, ["$schema"]) })
}
