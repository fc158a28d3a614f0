/** Finds the keys of a file that the schema has no place for. */
import * as Predicate from "effect/Predicate"
import type { FieldPath } from "./document.js"

export interface Unused {
  readonly path: FieldPath
  readonly value: unknown
}

/** Decoding keeps only what the schema describes, so the difference is what has no effect. */
export const unusedKeys = (written: unknown, decoded: unknown, path: FieldPath = []): ReadonlyArray<Unused> => {
  if (Array.isArray(written) && Array.isArray(decoded))
    return written.flatMap((item, index) => unusedKeys(item, decoded[index], [...path, index]))
  if (!Predicate.isObject(written) || !Predicate.isObject(decoded)) return []
  return Object.entries(written).flatMap(([key, value]) =>
    Object.hasOwn(decoded, key) ? unusedKeys(value, decoded[key], [...path, key]) : [{ path: [...path, key], value }],
  )
}

/** Whether something is denied here: by the word, by a list of what is forbidden, or by a tool that is switched off. */
export const holdsDenial = ({ path, value }: Unused): boolean => {
  const [group = "", key = ""] = ["", ...path].slice(-2).map(String)
  if (value === "deny") return true
  if (value === false) return /^(tools?|permiss?ions?)$/i.test(group)
  if (!Predicate.isObjectOrArray(value)) return false
  const entries = Object.entries(value)
  if (entries.length > 0 && /^(deny|(denied|disallowed|disabled|blocked)[_-]?(tools|commands))$/i.test(key)) return true
  return entries.some(([step, child]) => holdsDenial({ path: [...path, step], value: child }))
}
