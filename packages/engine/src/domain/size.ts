/** How large a value is, found without writing it out. */
import * as Predicate from "effect/Predicate"

const encoder = new TextEncoder()
const beyondAscii = /[\u0080-\uffff]/

/** Its bytes as JSON in UTF-8, apart from escapes. */
export const sizeOf = (value: unknown): number => {
  if (typeof value === "string") return 2 + (beyondAscii.test(value) ? encoder.encode(value).length : value.length)
  if (Array.isArray(value)) return value.reduce((size: number, item) => size + 1 + sizeOf(item), 2)
  if (!Predicate.isObject(value)) return String(value).length
  let size = 2
  for (const key in value) size += key.length + 4 + sizeOf(value[key])
  return size
}
