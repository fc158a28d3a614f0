/** What a conformance case is, and the checks that cases are made of. */
import * as Cause from "effect/Cause"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { Journal } from "keelson/engine"

export class JournalViolation extends Data.TaggedError("JournalViolation")<{ readonly message: string }> {}

export interface JournalCase {
  readonly name: string
  /** Needs an empty journal of its own. */
  readonly run: Effect.Effect<void, JournalViolation, Journal>
}

export type Store = Journal["Service"]
export type Steps = Generator<Effect.Effect<unknown, unknown>, void>

/** Whatever goes wrong, a store's own errors and defects too, is reported under the case's name. */
export const judged = (name: string, steps: () => Steps): Effect.Effect<void, JournalViolation> =>
  Effect.catchCause(Effect.gen(steps), (cause) => {
    const error = Cause.squash(cause)
    const detail = error instanceof JournalViolation ? error.message : `a call failed with ${Cause.pretty(cause)}`
    return new JournalViolation({ message: `The journal breaks "${name}": ${detail}` })
  })

export const rule = (name: string, steps: (journal: Store) => Steps): JournalCase => ({
  name,
  run: Journal.use((journal) => judged(name, () => steps(journal))),
})

const show = (value: unknown): string => {
  const text = JSON.stringify(value) ?? "nothing"
  return text.length > 200 ? `${text.slice(0, 200)}… (${text.length} characters)` : text
}

/** The first place where two values differ. As in JSON, a field that is undefined is the same as none. */
const difference = (path: string, actual: unknown, expected: unknown): string | undefined => {
  if (actual === expected) return undefined
  const alike =
    Predicate.isObjectOrArray(actual) &&
    Predicate.isObjectOrArray(expected) &&
    (Array.isArray(expected) ? Array.isArray(actual) && actual.length === expected.length : !Array.isArray(actual))
  if (!alike) return `${path} is ${show(actual)}, but should be ${show(expected)}`
  const [found, wanted] = [new Map(Object.entries(actual)), new Map(Object.entries(expected))]
  for (const key of new Set([...wanted.keys(), ...found.keys()])) {
    const inner = difference(
      Array.isArray(expected) ? `${path}[${key}]` : `${path}.${key}`,
      found.get(key),
      wanted.get(key),
    )
    if (inner) return inner
  }
  return undefined
}

export const same = (what: string, actual: unknown, expected: unknown): Effect.Effect<void, JournalViolation> => {
  const message = difference(what, actual, expected)
  return message === undefined ? Effect.void : Effect.fail(new JournalViolation({ message }))
}

/** Positions may skip numbers, as a database's sequence does. */
export const ascending = (what: string, positions: ReadonlyArray<number>): Effect.Effect<void, JournalViolation> =>
  positions.every((position, index) => Number.isSafeInteger(position) && position > (positions[index - 1] ?? 0))
    ? Effect.void
    : Effect.fail(new JournalViolation({ message: `${what} are ${show(positions)}, but should be ascending integers` }))

export const outcomeOf = (write: ReturnType<Store["append"]>) =>
  write.pipe(
    Effect.as("stored"),
    Effect.catchTag("Conflict", ({ on }) => Effect.succeed(`a conflict on ${on}`)),
  )

export const together = <A, E>(effects: ReadonlyArray<Effect.Effect<A, E>>) =>
  Effect.all(effects, { concurrency: "unbounded" })
