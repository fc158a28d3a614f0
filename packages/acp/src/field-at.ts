/** Reads the fields that agents add to the protocol, which may be missing at any depth. */
import * as Predicate from "effect/Predicate"

export const fieldAt = (value: unknown, ...path: ReadonlyArray<string>): unknown =>
  path.reduce((parent, name) => (Predicate.isObject(parent) ? parent[name] : undefined), value)
