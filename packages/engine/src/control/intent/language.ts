// What a language's data file holds. Phrases are regular expressions over one clause: lower case, with no apostrophes or
// punctuation, and single spaces. `^` and `$` look past filler and assent at the clause's edges.

export interface Cues {
  /** A plain order to end the work: "stop", "scrap all this". It cancels, so it must have no other reading. */
  readonly halt: ReadonlyArray<string>
  /** Asks for a moment: "hold on". Alone it is an order, and before other words only a way to begin. */
  readonly pause: ReadonlyArray<string>
  /** Says that the work is the wrong work: "that's not what I asked for". */
  readonly reject: ReadonlyArray<string>
  /** Asks for something to be undone or replaced: "revert it". Only beside a rejection is that the whole work. */
  readonly retract: ReadonlyArray<string>
  /** Any sign that the next call may be unwanted: "no", "why are you". It only holds, so it can be broad. */
  readonly objection: ReadonlyArray<string>
  /** Carries on and adds nothing: "keep going". */
  readonly proceed: ReadonlyArray<string>
  /** Carries on, and says more in the same clause: "continue with postgres". */
  readonly proceedWith: ReadonlyArray<string>
  /** Small talk around a continue: "why did you stop". */
  readonly aside: ReadonlyArray<string>
  /** Makes the rest of its sentence no order: "if it fails", "the states are". */
  readonly frame: ReadonlyArray<string>
  /** Shows that a stop word just before it was a name: "rewind", "closes the dialog". */
  readonly gloss: ReadonlyArray<string>
  /** Refers to the work in hand: "also". */
  readonly amend: ReadonlyArray<string>
  /** Announces a new subject: "unrelated". */
  readonly topic: ReadonlyArray<string>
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
export const otherLatin = /^(?!.*\b(?:the|you|this|that|with|what|how|and|it|is|for|to|of|keep|please)\b).*[a-z]/s
