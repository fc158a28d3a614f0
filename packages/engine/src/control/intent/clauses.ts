// Splits prose into clauses, and finds which language's cues each clause holds. Patterns are compiled on first use.
import type { Cue, Language } from "./language.js"
import { languages } from "./languages/index.js"
import { fold } from "./prose.js"

interface Piece {
  readonly text: string
  readonly sentence: number
  /** Its sentence ends in a question mark. */
  readonly asked: boolean
  /** Joined to the clause before by "and" or "then". */
  readonly sequel: boolean
}

export interface Clause extends Piece {
  /** The text, and what remains as filler and assent come off its edges. */
  readonly forms: ReadonlyArray<string>
  /** Holds nothing but filler and assent. */
  readonly empty: boolean
  /** The language in which the clause opens by agreeing, if it does. */
  readonly assent: () => string | undefined
  /** The language in which the clause holds the cue, if it does. */
  readonly has: (cue: Cue) => string | undefined
}

// These bound the work for any input.
const maxClauses = 48
const maxClauseLength = 240
const maxEdgeWords = 6

/** The capture makes `split` keep each mark, at the odd indexes. */
const sentenceBreak = /([!?;。\n]+|\.(?![a-z0-9/]))/
const clauseBreak = /[,:()—–¿¡~]| -+ |(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])/
// "、" is kept: in Chinese it joins the items of a list, which are not clauses.
const notWords = /[^\p{L}\p{M}\p{N}_./@#=、👍👌✅🛑✋👎❌⛔-]+/gu
const notAsciiWords = /[^\w./@#=-]+/g
const scriptChange = /(?<=[a-z])(?=[\u3040-\ud7af])|(?<=[\u3040-\ud7af])(?=[a-z])/g

const memo = <K, V>(make: (key: K) => V): ((key: K) => V) => {
  const known = new Map<K, V>()
  return (key) => {
    const found = known.get(key)
    if (found !== undefined || known.has(key)) return found as V
    const made = make(key)
    known.set(key, made)
    return made
  }
}

const compile = memo((language: Language) => {
  const [open, close] = language.spaced ? ["(?:^| )", "(?: |$)"] : [" ?", " ?"]
  const any = (phrases: ReadonlyArray<string>) => `(?:${fold(phrases.join("|"))})`
  const padding = any([language.assent, language.filler])
  const pairs = Array.from(language.variants?.match(/\S\S/g) ?? [], (pair) => [pair.charAt(0), pair.charAt(1)] as const)
  const pattern = (start: string, phrases: ReadonlyArray<string>) =>
    phrases.length === 0 ? undefined : new RegExp(`${start}${any(phrases)}${language.spaced ? close : ""}`)
  return {
    code: language.code,
    variants: new Map(pairs),
    assent: new RegExp(`^${any([language.assent])}${close}`),
    leading: new RegExp(`^${padding}${close}`),
    trailing: new RegExp(`${open}${padding}$`),
    joint: new RegExp(`${open}(?:(${fold(language.sequence)})|${any([language.contrast])})${close}`, "g"),
    cue: memo((cue: Cue) => {
      const phrases = language.cues[cue] ?? []
      const anchored = phrases.filter((phrase) => phrase.startsWith("^")).map((phrase) => phrase.slice(1))
      const floating = phrases.filter((phrase) => !phrase.startsWith("^"))
      return { anchored: pattern("^", anchored), floating: pattern(language.spaced ? open : "", floating) }
    }),
  }
})

type Lexicon = ReturnType<typeof compile>

/** The text, then what remains as each word of padding comes off one edge. */
const peel = (text: string, lexicons: ReadonlyArray<Lexicon>, edge: "leading" | "trailing"): Array<string> => {
  const forms = [text]
  for (let rest = text; rest !== "" && forms.length <= maxEdgeWords; forms.push(rest)) {
    const pattern = lexicons.find((lexicon) => lexicon[edge].test(rest))?.[edge]
    if (pattern === undefined) break
    rest = rest.replace(pattern, "")
  }
  return forms
}

/** Every prompt comes through here a hundred times, so it makes no closure. */
const fitsAny = (pattern: RegExp | undefined, forms: ReadonlyArray<string>): boolean => {
  if (pattern) for (const form of forms) if (pattern.test(form)) return true
  return false
}

const read = ({ text, sentence, asked, sequel }: Piece, lexicons: ReadonlyArray<Lexicon>): Clause => {
  const shortened = peel(text, lexicons, "trailing")
  const forms = shortened.flatMap((form) => peel(form, lexicons, "leading"))
  const empty = forms.includes("")
  const languageOf = (cue: Cue) => {
    for (const lexicon of lexicons) {
      const { anchored, floating } = lexicon.cue(cue)
      if (fitsAny(anchored, forms) || fitsAny(floating, shortened)) return lexicon.code
    }
    return undefined
  }
  return {
    text,
    sentence,
    asked,
    sequel,
    forms,
    empty,
    assent: () => lexicons.find(({ assent }) => (empty ? forms : [text]).some((form) => assent.test(form)))?.code,
    has: memo(languageOf),
  }
}

const wordsOf = (part: string): string =>
  /[^ -~]/.test(part) ? part.replace(notWords, " ").replace(scriptChange, " ") : part.replace(notAsciiWords, " ")

const split = (prose: string, lexicons: ReadonlyArray<Lexicon>): Array<Piece> =>
  prose.split(sentenceBreak).flatMap((whole, sentence, all) => {
    if (sentence % 2 === 1) return []
    const asked = all[sentence + 1]?.includes("?") ?? false
    return whole.split(clauseBreak).flatMap((part) => {
      let words = wordsOf(part).trim()
      // A conjunction starts a clause of its own; "+" marks one that continues a sequence.
      for (const { joint } of lexicons) words = words.replace(joint, (_, sequence) => (sequence ? " ,+ " : " , "))
      return words
        .split(",")
        .map((text) => ({
          text: text.replace("+", "").trim().slice(0, maxClauseLength),
          sentence,
          asked,
          sequel: text.startsWith("+"),
        }))
        .filter(({ text }) => text !== "")
    })
  })

const respell = (prose: string, { variants }: Lexicon): string =>
  variants.size === 0 ? prose : Array.from(prose, (character) => variants.get(character) ?? character).join("")

export const clausesOf = (prose: string): ReadonlyArray<Clause> => {
  const lexicons = languages.filter(({ script }) => script.test(prose)).map((language) => compile(language))
  const pieces = split(lexicons.reduce(respell, prose), lexicons)
  if (pieces.length > maxClauses) pieces.splice(maxClauses / 2, pieces.length - maxClauses)
  return pieces.map((piece) => read(piece, lexicons))
}
