/** Code in colour. The highlighter gives tokens, so nothing is parsed as HTML. */
import type { ComponentChildren } from "preact"
import { parse, type TokenType } from "sugar-high/core"
import { lang, languages } from "sugar-high/lang"

/** Code is coloured anew for each piece that streams in, so what lies beyond this many characters stays plain. */
const colouredLength = 12_000
/** Colouring also ends at a longer line than this, such as minified code, whose cost can grow as its square. */
const longestLine = 500
const coloured = new Set<TokenType>(["keyword", "string", "class", "property", "entity", "comment"])

/** The lines of `code`. `language` is a name or a file's extension, and an unknown one gives plain text. */
export const highlight = (code: string, language: string): ReadonlyArray<ComponentChildren> => {
  const lines = code.split("\n")
  const name = lang(language)
  const grammar = languages.find(({ id }) => id === name)
  if (!grammar) return lines
  const long = lines.findIndex((line) => line.length > longestLine)
  const start = long < 0 ? code : lines.slice(0, long).join("\n")
  const parsed = parse(start.slice(0, colouredLength), grammar.config).lines
  return lines.map((line, index) => {
    const tokens = parsed[index]?.tokens ?? []
    // The line that a limit cuts, and every later one, is not in the tokens.
    if (tokens.map(({ value }) => value).join("") !== line) return line
    return tokens.map(({ type, value }) => (coloured.has(type) ? <span class={`token-${type}`}>{value}</span> : value))
  })
}
