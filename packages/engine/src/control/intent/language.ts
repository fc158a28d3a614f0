// What a language's data file holds. Phrases are regular expressions over one clause: lower case, with no apostrophes or
// punctuation, and single spaces. `^` and `$` look past filler and assent at the clause's edges.

export interface Cues {
  /** Carries on and adds nothing: "keep going". */
  readonly proceed: ReadonlyArray<string>
  /** Carries on, and says more in the same clause: "continue with postgres". */
  readonly proceedWith: ReadonlyArray<string>
  /** Small talk around a continue: "why did you stop". */
  readonly aside: ReadonlyArray<string>
  /** Orders the work to end: "stop". */
  readonly halt: ReadonlyArray<string>
  /** Rejects or replaces the work, unless the message also says to carry on: "forget the migration". */
  readonly abandon: ReadonlyArray<string>
  /** Asks for a moment, which halts unless an amendment follows: "hold on". */
  readonly pause: ReadonlyArray<string>
  /** Makes its sentence hypothetical: "if it fails". */
  readonly condition: ReadonlyArray<string>
  /** Introduces words that are named, not said: "the states are". */
  readonly mention: ReadonlyArray<string>
  /** Names a control, so that a halt listed beside it is a name too: "rewind". */
  readonly label: ReadonlyArray<string>
  /** Speaks of the words before it: "implement these", "closes the dialog". */
  readonly gloss: ReadonlyArray<string>
  /** Drops a small part of the work: "forget the emoji". */
  readonly dropDetail: ReadonlyArray<string>
  /** Drops something that may be a part or the whole: "forget the table". */
  readonly dropSomething: ReadonlyArray<string>
  /** Makes do with less, which shows that only a part was dropped: "a list is fine". */
  readonly settle: ReadonlyArray<string>
  /** Adds to or adjusts the work: "also". */
  readonly amend: ReadonlyArray<string>
  /** Announces a new subject: "unrelated". */
  readonly topic: ReadonlyArray<string>
  readonly question: ReadonlyArray<string>
  readonly task: ReadonlyArray<string>
  /** Describes a fault: "the form crashes". */
  readonly report: ReadonlyArray<string>
}

export type Cue = keyof Cues

export interface Language {
  readonly code: string
  /** The language is consulted, and its patterns compiled, only for text that this matches. */
  readonly script: RegExp
  /** Whether a phrase must begin and end at a space. */
  readonly spaced: boolean
  /** Pairs of characters, the first read as the second. */
  readonly variants?: string
  /** Words that mean nothing at a clause's edge: "please". */
  readonly filler: string
  /** Words that agree: "ok". */
  readonly assent: string
  /** Words that start a clause which follows from the last: "and", "then". */
  readonly sequence: string
  /** Words that start a clause which turns from the last: "but". */
  readonly contrast: string
  readonly cues: Partial<Cues>
}

/** Latin letters, unless the text is plainly English. */
export const otherLatin = /^(?!.*\b(?:the|you|this|that|with|what|how|and|it|is)\b).*[a-z]/s
