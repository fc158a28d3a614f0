/** Ways through a JSON Schema that tell its keywords from the names and values that it describes. */
import { type Fields, fieldsOf, isFields, itemsOf } from "../json.js"

const holdsSchemas = new Set(["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"])
const namesSchemas = new Set(["properties", "patternProperties", "$defs", "definitions"])

const mapValues = (fields: Fields, change: (value: unknown, key: string) => unknown): Fields =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value, key)]))

/** Changes the schemas directly inside one. */
export const mapChildren = (schema: Fields, change: (child: Fields) => Fields): Fields => {
  const child = (value: unknown) => change(fieldsOf(value))
  return mapValues(schema, (value, keyword) => {
    if (namesSchemas.has(keyword)) return mapValues(fieldsOf(value), child)
    if (!holdsSchemas.has(keyword)) return value
    return Array.isArray(value) ? value.map(child) : isFields(value) ? change(value) : value
  })
}

/** What a `$ref` within the same schema points at. */
export const target = (root: Fields, ref: unknown): Fields | undefined => {
  if (typeof ref !== "string" || !/^#(\/|$)/.test(ref)) return undefined
  let found: unknown = root
  for (const step of ref.split("/").slice(1)) {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~")
    found = Array.isArray(found) ? found[Number(key)] : fieldsOf(found)[key]
  }
  return isFields(found) ? found : undefined
}

/** One schema with the properties and requirements of all. For any other keyword, the last wins. */
export const intersection = (schemas: ReadonlyArray<Fields>): Fields => {
  const properties = schemas.flatMap((schema) => Object.entries(fieldsOf(schema.properties)))
  const required = new Set(schemas.flatMap((schema) => itemsOf(schema.required)))
  return {
    ...Object.fromEntries(schemas.flatMap((schema) => Object.entries(schema))),
    ...(properties.length > 0 && { properties: Object.fromEntries(properties) }),
    ...(required.size > 0 && { required: [...required] }),
  }
}
