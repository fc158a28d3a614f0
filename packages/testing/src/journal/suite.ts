/** What every `Journal` must do, as cases that any test runner can run. */
import type * as Effect from "effect/Effect"
import { type JournalCase, type JournalViolation, judged, rule, type Store } from "./case.js"
import { hosting } from "./hosting.js"
import { pictures } from "./pictures.js"
import { races, sharing } from "./racing.js"
import { reading } from "./reading.js"
import { snapshots } from "./snapshots.js"
import { writing } from "./writing.js"

export { type JournalCase, JournalViolation } from "./case.js"

/**
 * ```ts
 * for (const { name, run } of journalSuite) {
 *   test(name, () => Effect.runPromise(Effect.provide(run, emptyJournalLayer)))
 * }
 * ```
 */
export const journalSuite: ReadonlyArray<JournalCase> = [
  ...writing,
  ...reading,
  ...hosting,
  ...pictures,
  ...snapshots,
  ...Object.entries(races).map(([name, race]) => rule(name, (journal) => race(journal, journal))),
]

export interface SharedJournalCase {
  readonly name: string
  /** Takes two connections to one empty store. */
  readonly run: (one: Store, two: Store) => Effect.Effect<void, JournalViolation>
}

/** For a store that several processes may share. */
export const sharedJournalSuite: ReadonlyArray<SharedJournalCase> = Object.entries({ ...races, ...sharing }).map(
  ([name, race]) => ({ name, run: (one, two) => judged(name, () => race(one, two)) }),
)
