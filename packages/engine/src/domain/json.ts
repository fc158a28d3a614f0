/** Checks on values from clients, models and tools that are about to be stored. */
import * as Equal from "effect/Equal"
import * as Predicate from "effect/Predicate"

/** Never recurses beyond `limit`, so a cycle or a hostile depth is simply too deep. */
export const deeperThan = (value: unknown, limit: number): boolean =>
  Predicate.isObjectOrArray(value) && (limit === 0 || Object.values(value).some((item) => deeperThan(item, limit - 1)))

/** Compared as they are stored, where a key's order and an undefined value mean nothing. */
export const sameJson = (a: unknown, b: unknown): boolean =>
  Equal.equals(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)))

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
