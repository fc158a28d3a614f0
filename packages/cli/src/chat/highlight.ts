/** Code as lines of words, each with the kind that a highlighter takes it for. */
import { parse, type TokenType } from "sugar-high/core"
import { lang, languages } from "sugar-high/lang"

/** A block is drawn anew for each piece that streams in, so a longer one, or minified code, stays plain. */
const isTooLong = (code: string) => code.length > 12_000 || /.{501}/.test(code)

export const highlight = (
  code: string,
  language: string,
  paint: (text: string, kind: TokenType) => string,
): Array<string> => {
  const name = lang(language)
  const grammar = isTooLong(code) ? undefined : languages.find(({ id }) => id === name)
  if (!grammar) return code.split("\n")
  return parse(code, grammar.config).lines.map(({ tokens }) =>
    tokens.map(({ type, value }) => paint(value, type)).join(""),
  )
}
