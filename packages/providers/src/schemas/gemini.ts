/** Gemini reads a subset of OpenAPI's schemas, and refuses a request for one keyword outside it. */
import * as Struct from "effect/Struct"
import { type Fields, fieldsOf, isFields, itemsOf, stringOf } from "../json.js"
import { portableSchema } from "./portable.js"
import { intersection, mapChildren, target } from "./walk.js"

// oxfmt-ignore
const keywords = new Set([
  "type", "format", "title", "description", "nullable", "default", "enum", "anyOf", "properties", "required", "items",
  "minItems", "maxItems", "minimum", "maximum", "minLength", "maxLength", "pattern", "minProperties", "maxProperties",
])

/** References that refer to others can double a schema at each step. */
const mostInlined = 500

const rewrites: ReadonlyArray<(schema: Fields) => Fields | false> = [
  (schema) => "oneOf" in schema && { anyOf: schema.oneOf, ...schema },
  (schema) => "const" in schema && { ...schema, enum: [schema.const] },
  ({ type, ...schema }) => {
    if (!Array.isArray(type)) return false
    const types = type.filter((name) => name !== "null")
    const nullable = types.length < type.length ? { nullable: true } : {}
    if (types.length <= 1) return { ...schema, ...nullable, type: types[0] }
    return { description: schema.description, ...nullable, anyOf: types.map((one) => ({ ...schema, type: one })) }
  },
  // Only strings can be listed, so other values are told in words.
  ({ enum: values, ...schema }) => {
    if (!Array.isArray(values)) return false
    if (values.every((value) => typeof value === "string" && value)) return { ...schema, type: "string", enum: values }
    return { ...schema, description: `${stringOf(schema.description)} One of ${JSON.stringify(values)}.`.trim() }
  },
  (schema) => schema.format !== "date-time" && Struct.omit(schema, ["format"]),
  (schema) => isFields(schema.properties) && { type: "object", ...schema },
  (schema) => schema.type !== "object" && Struct.omit(schema, ["properties", "required"]),
  (schema) => schema.type !== "array" && Struct.omit(schema, ["items"]),
  (schema) =>
    "required" in schema && {
      ...schema,
      required: itemsOf(schema.required).filter((name) => Object.hasOwn(fieldsOf(schema.properties), stringOf(name))),
    },
]

export const geminiSchema = (parameters: Fields): Fields => {
  const root = portableSchema(parameters)
  let inlined = 0

  const convert = (schema: Fields, within: ReadonlyArray<Fields>): Fields => {
    const { $ref, allOf, ...own } = schema
    const referred = target(root, $ref)
    if (referred !== undefined) {
      const endless = within.includes(referred) || ++inlined > mostInlined
      const outline = endless ? { type: referred.type ?? "object" } : referred
      return convert(intersection([outline, { ...own, ...(allOf ? { allOf } : {}) }]), [...within, referred])
    }
    const whole = intersection([...itemsOf(allOf).map((part) => convert(fieldsOf(part), within)), own])
    const rewritten = rewrites.reduce((current, rewrite) => rewrite(current) || current, whole)
    const known = Object.fromEntries(Object.entries(rewritten).filter(([keyword]) => keywords.has(keyword)))
    const converted = mapChildren(known, (child) => convert(child, within))
    const items = fieldsOf(converted.items)
    // An array has to say what it holds.
    const vague = converted.type === "array" && !items.type && !items.anyOf
    return vague ? { ...converted, items: { ...items, type: "string" } } : converted
  }
  return convert(root, [root])
}
