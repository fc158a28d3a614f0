/** How large a JSON Schema is with its references written out, which is what checking or converting it costs. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { fieldOf } from "./json.js"

const mostValues = 100_000
const deepest = 1_000

const targetOf = (root: unknown, reference: string): unknown =>
  Result.getOrElse(
    Result.try(() => decodeURIComponent(reference)),
    () => reference,
  )
    .split("/")
    .slice(1)
    .reduce((node, step) => fieldOf(node, step.replaceAll("~1", "/").replaceAll("~0", "~")), root)

/** Each part is measured once. A reference to a part that it is inside of counts as one value. */
const expandedSize = (root: unknown): number => {
  const sizes = new Map<object, number>()
  const measure = (node: unknown, depth: number): number => {
    if (!Predicate.isObjectOrArray(node)) return 1
    if (depth > deepest) return Infinity
    const known = sizes.get(node)
    if (known !== undefined) return known
    sizes.set(node, 1)
    const reference = fieldOf(node, "$ref")
    const parts = [...Object.values(node), ...(typeof reference === "string" ? [targetOf(root, reference)] : [])]
    const size = parts.reduce((sum: number, part) => sum + measure(part, depth + 1), 1)
    sizes.set(node, size)
    return size
  }
  return measure(root, 0)
}

export const expandsTooFar = (schema: unknown): boolean => expandedSize(schema) > mostValues

export const tooFarExpanded = `has over ${mostValues} values, or ${deepest} levels, once its references are written out`

const mostSteps = 1_000_000

const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

/** A branch whose tag is not the value's is never tried. */
const hasOtherTag = (node: unknown, value: unknown): boolean =>
  listOf(fieldOf(node, "required")).some((key) => {
    const field = fieldOf(fieldOf(node, "properties"), String(key))
    const tags = fieldOf(field, "const") === undefined ? listOf(fieldOf(field, "enum")) : [fieldOf(field, "const")]
    return tags.length > 0 && !tags.includes(fieldOf(value, String(key)))
  })

/** A small recursive schema can still double its work at each level of a value, or go round without end. */
export const takesTooLong = (root: unknown, given: unknown): boolean => {
  let left = mostSteps
  const passesLimit = (node: unknown, value: unknown, depth: number): boolean => {
    if (--left < 0 || depth > deepest) return true
    if (!Predicate.isObject(node) || hasOtherTag(node, value)) return false
    const here = [node.anyOf, node.oneOf, node.allOf].flatMap(listOf)
    if (typeof node.$ref === "string") here.push(targetOf(root, node.$ref))
    if (here.some((branch) => passesLimit(branch, value, depth + 1))) return true
    if (!Predicate.isObjectOrArray(value)) return false
    const schemaOf = (key: string) =>
      Array.isArray(value)
        ? (fieldOf(node.prefixItems, key) ??
          (Array.isArray(node.items) ? (fieldOf(node.items, key) ?? node.additionalItems) : node.items))
        : (fieldOf(node.properties, key) ?? node.additionalProperties)
    return Object.entries(value).some(([key, part]) => passesLimit(schemaOf(key), part, depth + 1))
  }
  return passesLimit(root, given, 0)
}
