/** Fills a command's template in one pass, so that nothing in an argument is ever read as template. */
import { withArguments } from "./shell-line.js"

/** A fence that is never closed runs to the end. */
const fence =
  /^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(?<bar>(?<mark>[`~])\k<mark>{2,})(?<info>[^`\n]*)\n(?<body>[^]*?)(?:^[ \t>]*\k<bar>\k<mark>*[ \t\r]*$|(?![^]))/
const shellLine = /(?<![^\s(])!`(?<shell>[^`\n]+)`/
const codeSpan = /(?<!`)(?<ticks>`+)(?!`).+?(?<!`)\k<ticks>(?!`)/
/** Such as awk's, written with no code marks around it. */
const program = /(?<!\S)'[^'\n]*\{[^'\n]*\}[^'\n]*'/
/** Scripts that are written without spaces have none before an `@` either. */
const mention =
  /(?<![^\s([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー，。、：；！？（「])@(?<path>[^\s`$，。、；！？）」]*[^\s`$.,;:!?)\]"'，。、：；！？）」])/u
/** `$100` and `$1.50` are prices. One backslash escapes, and two do not. */
const placeholder =
  /(?<!\\)\\(?<escaped>\$(?:\d|ARGUMENTS))|\$ARGUMENTS\[(?<index>\d+)\]|\$ARGUMENTS\b|\$(?<position>\d)(?![.,]?\d)/
const singleQuoted = /(?<!\w)'(?!\$\d')[^'\n]*'/

const anyOf = (...patterns: ReadonlyArray<RegExp>) => new RegExp(patterns.map(({ source }) => source).join("|"), "gmu")
const inProse = anyOf(fence, shellLine, codeSpan, program, mention, placeholder)
const inCode = anyOf(singleQuoted, placeholder)
const inProgram = anyOf(placeholder)

/** `text` is what stands if nothing is filled in. */
interface Token {
  readonly text: string
  readonly shell?: string
  readonly path?: string
  readonly all?: true
  readonly index?: number
  readonly position?: number
}

export interface Dialect {
  /** A skill's code blocks are examples, whose `$1` is their own. */
  readonly skill?: boolean
  /** Claude Code calls the first word `$0`. Its older commands call it `$1`, as OpenCode's do. */
  readonly mayCountFromZero?: boolean
}

const tokenOf = ({ 0: text, groups = {} }: RegExpExecArray, within: RegExp, dialect: Dialect): ReadonlyArray<Token> => {
  const { info, body = "", shell, ticks, path, escaped, index, position } = groups
  if (info?.trim() === "!") return [body.trim() ? { text, shell: body.trim() } : { text }]
  if (info !== undefined) return tokensOf(text, dialect.skill ? inProgram : inCode, dialect)
  if (ticks !== undefined) return tokensOf(text, inCode, dialect)
  if (shell !== undefined) return [{ text, shell }]
  if (path !== undefined) return [{ text, path }]
  if (escaped !== undefined) return [{ text: within === inProgram && /\d/.test(text) ? text : escaped }]
  if (index !== undefined) return [{ text, index: Number(index) }]
  if (position !== undefined) return [within === inProgram ? { text } : { text, position: Number(position) }]
  return text.startsWith("'") ? tokensOf(text, inProgram, dialect) : [{ text, all: true }]
}

const tokensOf = (text: string, pattern: RegExp, dialect: Dialect): ReadonlyArray<Token> => {
  const tokens: Array<Token> = []
  let from = 0
  for (const match of text.matchAll(pattern)) {
    tokens.push({ text: text.slice(from, match.index) }, ...tokenOf(match, pattern, dialect))
    from = match.index + match[0].length
  }
  return [...tokens, { text: text.slice(from) }]
}

const parse = (template: string, dialect: Dialect) => {
  const tokens = tokensOf(template, inProse, dialect)
  const numbers = new Set(
    tokens.flatMap(({ position, shell = "" }) =>
      position === undefined
        ? Array.from(shell.matchAll(inCode)).flatMap(({ groups }) =>
            groups?.position ? [Number(groups.position)] : [],
          )
        : [position],
    ),
  )
  const first = dialect.mayCountFromZero && numbers.has(0) ? 0 : 1
  // A `$5` with no `$4` before it is a price.
  const counts = (position: number): boolean =>
    position >= first && (position <= 2 || (numbers.has(position - 1) && counts(position - 1)))
  const settled = (token: Token): Token => (counts(token.position ?? first) ? token : { text: token.text })
  return { first, tokens: tokens.map(settled) }
}

/** Quotes keep words together. An apostrophe inside a word is only that. */
const wordsOf = (text: string): ReadonlyArray<string> =>
  Array.from(
    text.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g),
    ([word, double, single]) => double ?? single ?? word,
  )

export const placeholdersIn = (template: string): ReadonlyArray<string> => {
  const used = parse(template, {}).tokens.filter((token) => (token.all ?? token.index ?? token.position) !== undefined)
  return [...new Set(used.map(({ text }) => text))].toSorted()
}

export interface Filled {
  readonly text: string
  /** To run before the text is sent. Arguments reach them only as the values of variables. */
  readonly shell: ReadonlyArray<string>
  /** What follows each `@`. Not all are files. */
  readonly mentions: ReadonlyArray<string>
}

export const fill = (template: string, given: string, dialect: Dialect = {}): Filled => {
  const [all, words] = [given.trim(), wordsOf(given)]
  const { tokens, first } = parse(template, dialect)
  const last = Math.max(...new Set(tokens.map(({ position = 0 }) => position)))
  const unplaced = new Set(words.keys())
  const place = (from: number, to: number): string | undefined => {
    for (let index = from; index < Math.min(to, words.length); index++) unplaced.delete(index)
    return from < words.length ? words.slice(from, to).join(" ") : undefined
  }
  const valueOf = ({ shell, index, position, all: isAll }: Token): string | undefined => {
    if (shell !== undefined) return `(the output of \`${shell}\`, above)`
    if (index !== undefined) return place(index, index + 1)
    // As in OpenCode, the highest takes all that remain.
    if (position !== undefined)
      return place(position - first, first && position === last ? Infinity : position - first + 1)
    if (isAll) unplaced.clear()
    return isAll && all
  }
  const text = tokens.map((token) => valueOf(token) ?? token.text).join("")
  const lines = new Set(tokens.flatMap(({ shell }) => shell ?? []))
  return {
    text: unplaced.size === 0 ? text : `${text}\n\n${all}`,
    shell: Array.from(lines, (line) => withArguments(line, all, words, first)),
    mentions: [...new Set(tokens.flatMap(({ path }) => path ?? []))],
  }
}
