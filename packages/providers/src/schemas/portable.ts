/** Rewrites the forms of a tool's schema that vendors refuse. The tool still checks its input against the original. */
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

const mends: ReadonlyArray<Mend> = [
  // A list as `items` is an older draft's tuple.
  (schema) =>
    Array.isArray(schema.items) && { ...schema, items: schema.items.length > 0 ? { anyOf: schema.items } : {} },
  (schema) => [schema.type].flat().includes("array") && !isFields(schema.items) && { ...schema, items: {} },
  // `required: true` on a property is older still, and some servers write `null`.
  (schema) => "required" in schema && !Array.isArray(schema.required) && Struct.omit(schema, ["required"]),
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
