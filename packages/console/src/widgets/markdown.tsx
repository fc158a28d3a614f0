/** Markdown as elements. No string is ever parsed as HTML, and no image is fetched. */
import type { MarkedToken, Token, Tokens } from "marked"
import { type ComponentChildren, h } from "preact"
import { memo } from "preact/compat"
import { Diff } from "./diff.js"
import { highlight } from "./highlight.js"
import { IconButton } from "./icon.js"
import { decodeEntities, markdownTokens } from "./markdown-tokens.js"
import { attempt } from "./toasts.js"

export const SafeLink = ({ href, children }: { href: string; children: ComponentChildren }) =>
  /^(https?:\/\/|mailto:)/i.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  ) : (
    <span>{children}</span>
  )

const copy = async (text: string) => navigator.clipboard.writeText(text)

/** Kept between draws, so that only the block which is streaming is coloured again. */
const Code = memo(({ text, lang }: { text: string; lang: string }) => (
  <figure class="code">
    <figcaption>
      <span>{lang}</span>
      {isSecureContext && <IconButton icon="copy" label="Copy code" onClick={() => attempt(copy(text))} />}
    </figcaption>
    {lang === "diff" ? (
      <Diff patch={text} />
    ) : (
      <pre>
        <code>
          {highlight(text, /^[\w+#-]*/.exec(lang)?.[0] ?? "").map((line, index) => [index > 0 && "\n", line])}
        </code>
      </pre>
    )}
  </figure>
))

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
      return <li class={token.task ? "task" : undefined}>{draw(token.tokens)}</li>
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "To do"} />
    case "table":
      return (
        <table>
          <thead>{row(token.header)}</thead>
          <tbody>{token.rows.map(row)}</tbody>
        </table>
      )
    case "code":
      return <Code text={token.text} lang={token.lang ?? ""} />
    case "codespan":
      return <code>{token.text}</code>
    case "link":
      if (token.autolink) return <SafeLink href={token.href}>{token.text}</SafeLink>
      return <SafeLink href={decodeEntities(token.href)}>{draw(token.tokens)}</SafeLink>
    case "image":
      return <SafeLink href={decodeEntities(token.href)}>[image: {decodeEntities(token.text || token.href)}]</SafeLink>
    case "text":
      return token.tokens ? draw(token.tokens) : decodeEntities(token.text)
    case "escape":
      return token.text
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : <br />
  }
}

// `Token` also allows for extensions' tokens, and there are none.
const draw = (tokens: ReadonlyArray<Token>): ComponentChildren => tokens.map((token) => drawToken(token as MarkedToken))

export const Markdown = memo(({ text }: { text: string }) => {
  try {
    return <div class="markdown">{draw(markdownTokens(text))}</div>
  } catch {
    // Text can nest deeper than the stack.
    return <p class="plain">{text}</p>
  }
})
