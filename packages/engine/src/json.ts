/** Checks on values from clients, models and tools that are about to be stored. */
import * as Predicate from "effect/Predicate"

/** Never recurses beyond `limit`, so a cycle or a hostile depth is simply too deep. */
export const deeperThan = (value: unknown, limit: number): boolean =>
  Predicate.isObjectOrArray(value) && (limit === 0 || Object.values(value).some((item) => deeperThan(item, limit - 1)))

const encoder = new TextEncoder()

export const exceedsBytes = (text: string, limit: number): boolean =>
  text.length > limit || (text.length * 3 > limit && encoder.encode(text).length > limit)

/** Keeps the head and the tail, where a command's gist and its errors are, and says how much went. */
export const clip = (text: string, limit: number): string => {
  if (!exceedsBytes(text, limit)) return text
  const bytes = encoder.encode(text)
  const keep = Math.max(0, Math.floor(limit / 2) - 32)
  const decode = (part: Uint8Array) => new TextDecoder().decode(part).replace(/^\uFFFD+|\uFFFD$/g, "")
  const [head, tail] = [decode(bytes.subarray(0, keep)), decode(bytes.subarray(bytes.length - keep))]
  return `${head}\n[${bytes.length - 2 * keep} bytes cut]\n${tail}`
}
