/** A host's own phrases, read through the same clause parser as the built-in ones. */
import type { Intent } from "keelson/protocol"
import { type Clause, clausesOf } from "./clauses.js"
import { proseOf } from "./prose.js"

export interface Phrase {
  /** Plain text, not a pattern. */
  readonly phrase: string
  readonly intent: Intent
}

/** Gives a function that finds each run of clauses which says the phrase, give or take filler such as "please". */
export const phraseFinder = (phrase: string): ((clauses: ReadonlyArray<Clause>) => Array<ReadonlyArray<Clause>>) => {
  const said = clausesOf(proseOf(phrase)).map(({ text }) => text)
  if (said.every((text) => text === "_")) {
    throw new RangeError(`A control phrase needs at least one word outside quotes, but got ${JSON.stringify(phrase)}.`)
  }
  return (clauses) =>
    clauses.flatMap((_, start) =>
      said.every((text, offset) => clauses[start + offset]?.forms.includes(text))
        ? [clauses.slice(start, start + said.length)]
        : [],
    )
}
