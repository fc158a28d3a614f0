/** Checks on values from clients, models and tools that are about to be stored. */
import * as Equal from "effect/Equal"
import * as Predicate from "effect/Predicate"

/** Never recurses beyond `limit`, so a cycle or a hostile depth is simply too deep. */
export const deeperThan = (value: unknown, limit: number): boolean =>
  Predicate.isObjectOrArray(value) && (limit === 0 || Object.values(value).some((item) => deeperThan(item, limit - 1)))

/** Compared as they are stored, where a key's order and an undefined value mean nothing. */
export const sameJson = (a: unknown, b: unknown): boolean => {
  if (a === b) return true
  const [first, second] = [JSON.stringify(a), JSON.stringify(b)]
  return first === second || Equal.equals(JSON.parse(first), JSON.parse(second))
}

const encoder = new TextEncoder()
const decoder = new TextDecoder("utf-8", { ignoreBOM: true })

const isMidCharacter = (byte = 0): boolean => (byte & 0xc0) === 0x80

export const exceedsBytes = (text: string, limit: number): boolean =>
  text.length > limit || (text.length * 3 > limit && encoder.encode(text).length > limit)

/** Keeps the head and the tail, where a command's gist and its errors are, and says how much went. */
export const clip = (text: string, limit: number): string => {
  if (!exceedsBytes(text, limit)) return text
  const bytes = encoder.encode(text)
  const keep = Math.max(0, Math.floor(limit / 2) - 32)
  let [headEnd, tailStart] = [keep, bytes.length - keep]
  while (isMidCharacter(bytes[headEnd])) headEnd--
  while (isMidCharacter(bytes[tailStart])) tailStart++
  const [head, tail] = [decoder.decode(bytes.subarray(0, headEnd)), decoder.decode(bytes.subarray(tailStart))]
  return `${head}\n[${tailStart - headEnd} bytes cut]\n${tail}`
}

/** Bounds the work on a value that is huge, or that shares its parts many times over. */
const mostValues = 2_000_000
const deepest = 512

const contentsOf = (value: object): unknown => {
  if (value instanceof Error) {
    const { stack: _, ...fields } = Object.fromEntries(Object.entries(value))
    return { name: value.name, message: value.message || undefined, ...fields }
  }
  if (value instanceof Set) return [...value]
  if (value instanceof Map) return [...value.keys()].every(Predicate.isString) ? Object.fromEntries(value) : [...value]
  if (value instanceof RegExp) return String(value)
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value
}

/** Any value as plain JSON. It never throws: a part that JSON cannot hold becomes text that says so. */
export const toJson = (root: unknown): unknown => {
  const above = new Set<unknown>()
  let left = mostValues
  const convert = (given: unknown): unknown => {
    if (typeof given === "bigint" || (typeof given === "number" && !Number.isFinite(given))) return String(given)
    if (typeof given === "function" || typeof given === "symbol") return undefined
    if (typeof given !== "object" || given === null) return given
    if (above.has(given)) return "[circular]"
    if (above.size > deepest || left < 0) return "[left out]"
    above.add(given)
    try {
      const value = contentsOf(given)
      if (!Predicate.isObjectOrArray(value)) return convert(value)
      if (Array.isArray(value)) return Array.from(value, (_, index) => read(() => value[index]) ?? null)
      const fields = Object.keys(value).map((key) => [key, read(() => Reflect.get(value, key))] as const)
      return Object.fromEntries(fields.filter(([, field]) => field !== undefined))
    } finally {
      above.delete(given)
    }
  }
  const read = (get: () => unknown): unknown => {
    left--
    try {
      return convert(get())
    } catch {
      return "[unreadable]"
    }
  }
  return read(() => root)
}

/** What was thrown, or failed with, in words. A tagged error may have no message, so its tag and fields speak for it. */
export const describeThrown = (thrown: unknown): string => {
  const message = Predicate.hasProperty(thrown, "message") ? thrown.message : thrown
  if (typeof message === "string" && message !== "") return message
  const json = toJson(thrown)
  if (!Predicate.isObject(json)) return json ? JSON.stringify(json) : "It failed, and gave no reason."
  // A cause is the error of a layer below, which was not written for the reader.
  const { _tag, cause: _, ...rest } = json
  const { name, ...fields } = rest
  const isNamedByClass = thrown instanceof Error && (_tag === undefined || _tag === name)
  const [label, details] = isNamedByClass ? [name, fields] : [_tag, rest]
  if (typeof label !== "string") return JSON.stringify(details)
  return Object.keys(details).length > 0 ? `${label}: ${JSON.stringify(details)}` : label
}

/** An own field of an object or an array, so that a name such as `constructor` finds nothing. */
export const fieldOf = (value: unknown, key: string): unknown =>
  Predicate.isObjectOrArray(value) && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined
