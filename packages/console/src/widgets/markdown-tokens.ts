/** Reads Markdown as GitHub does, except where that would take characters out of ordinary technical prose. */
import { characterEntities } from "character-entities"
import { Lexer, type Token, Tokenizer } from "marked"

class ProseTokenizer extends Tokenizer {
  /** One tilde means "about", a range or a home folder. */
  override del(source: string, masked: string, previous = "") {
    return source.startsWith("~~") ? super.del(source, masked, previous) : undefined
  }

  /** Neither `2*3*4` nor `__init__.py` is emphasis. */
  override emStrong(source: string, masked: string, previous = "") {
    const isProduct = /\d/.test(previous) && /^\*{1,2}\d/.test(source)
    return isProduct || /^__[a-z]+__(\.\w|\()/.test(source) ? undefined : super.emStrong(source, masked, previous)
  }

  /** Marks that were not emphasis are taken whole, or the second of a pair would be tried again by itself. */
  override inlineText(source: string) {
    const raw = /^(\*\*\d|__[a-z]+__)/.exec(source)?.[0]
    return raw === undefined ? super.inlineText(source) : { type: "text" as const, raw, text: raw }
  }

  /** A tag is text like any other. `<br>` is the exception, being the only way to break a line in a table. */
  override tag(source: string) {
    return /^<br ?\/?>/i.test(source) ? super.tag(source) : undefined
  }
}

export const markdownTokens = (text: string): ReadonlyArray<Token> =>
  Lexer.lex(text, { gfm: true, breaks: true, tokenizer: new ProseTokenizer() })

/** The lexer has decoded the numeric ones. */
export const decodeEntities = (text: string): string =>
  text.replace(
    /&(\w+);/g,
    (raw, name: string) => (Object.hasOwn(characterEntities, name) && characterEntities[name]) || raw,
  )
