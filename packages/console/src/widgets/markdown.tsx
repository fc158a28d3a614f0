/** Markdown as elements. No string is ever parsed as HTML, and no image is fetched. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked"
import { type ComponentChildren, h } from "preact"
import { memo } from "preact/compat"
import { Diff } from "./diff.js"
import { IconButton } from "./icon.js"
import { attempt } from "./toasts.js"

const entities: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" }
const decode = (text: string) =>
  text.replace(/&(amp|lt|gt|quot|apos|nbsp);/g, (raw, name: string) => entities[name] ?? raw)

export const SafeLink = ({ href, children }: { href: string; children: ComponentChildren }) =>
  /^(https?:\/\/|mailto:)/i.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    <span>{children}</span>
  )

const copy = async (text: string) => navigator.clipboard.writeText(text)

const Code = ({ text, lang }: Tokens.Code) => (
  <figure class="code">
    <figcaption>
      <span>{lang}</span>
      {isSecureContext && <IconButton icon="copy" label="Copy code" onClick={() => attempt(copy(text))} />}
    </figcaption>
    {lang === "diff" ? (
      <Diff patch={text} />
    ) : (
      <pre>
        <code>{text}</code>
      </pre>
    )}
  </figure>
)

const row = (cells: ReadonlyArray<Tokens.TableCell>) => (
  <tr>{cells.map((cell) => h(cell.header ? "th" : "td", { class: cell.align }, draw(cell.tokens)))}</tr>
)

const drawToken = (token: MarkedToken): ComponentChildren => {
  switch (token.type) {
    case "space":
    case "def":
      return null
    case "paragraph":
      return <p>{draw(token.tokens)}</p>
    case "heading":
      // The page's own headings take the first two levels.
      return h(`h${Math.min(6, token.depth + 2)}`, null, draw(token.tokens))
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, draw(token.tokens))
    case "br":
    case "hr":
      return h(token.type, null)
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{draw(token.items)}</ol> : <ul>{draw(token.items)}</ul>
    case "list_item":
      return <li>{draw(token.tokens)}</li>
    case "checkbox":
      return token.checked ? "☑ " : "☐ "
    case "table":
      return (
        <table>
          <thead>{row(token.header)}</thead>
          <tbody>{token.rows.map(row)}</tbody>
        </table>
      )
    case "code":
      return <Code {...token} />
    case "codespan":
      return <code>{token.text}</code>
    case "link":
      return <SafeLink href={token.href}>{draw(token.tokens)}</SafeLink>
    case "image":
      return <SafeLink href={token.href}>[image: {token.text || token.href}]</SafeLink>
    case "text":
      return token.tokens ? draw(token.tokens) : decode(token.text)
    case "escape":
      return token.text
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw
  }
}

// `Token` also allows for extensions' tokens, and there are none.
const draw = (tokens: ReadonlyArray<Token>): ComponentChildren => tokens.map((token) => drawToken(token as MarkedToken))

export const Markdown = memo(({ text }: { text: string }) => {
  try {
    return <div class="markdown">{draw(Lexer.lex(text, { gfm: true, breaks: true }))}</div>
  } catch {
    // Text can nest deeper than the stack.
    return <p class="plain">{text}</p>
  }
})
