/** Colours, and the ways in which foreign text becomes lines on the screen. Each one cleans the text first. */
import {
  Markdown,
  type MarkdownTheme,
  type SelectListTheme,
  setCapabilityOverrides,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui"
import { plainLine, plainText } from "../terminal/plain-text.js"
import { highlight } from "./highlight.js"

export type Lines = ReadonlyArray<string>
export type Paint = (text: string) => string

// A link's address is printed, never sent inside a sequence where nobody can read it.
setCapabilityOverrides({ hyperlinks: false, images: null })

const attribute =
  (on: number, off: number): Paint =>
  (text) =>
    `\x1b[${on}m${text}\x1b[${off}m`
export const plain: Paint = (text) => text
const colour = (code: number) => (process.env.NO_COLOR ? plain : attribute(code, 39))

export const bold = attribute(1, 22)
export const dim = attribute(2, 22)
export const red = colour(31)
export const green = colour(32)
export const yellow = colour(33)
export const cyan = colour(36)
const italic = attribute(3, 23)

export const listTheme: SelectListTheme = {
  selectedPrefix: cyan,
  selectedText: cyan,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
}

const codePaints = new Map([
  ["keyword", colour(35)],
  ["string", green],
  ["class", cyan],
  ["entity", cyan],
  ["comment", dim],
])

const markdownTheme: MarkdownTheme = {
  highlightCode: (code, language = "") =>
    highlight(code, language, (text, kind) => (codePaints.get(kind) ?? plain)(text)),
  heading: cyan,
  link: cyan,
  linkUrl: dim,
  code: yellow,
  codeBlock: plain,
  codeBlockBorder: dim,
  quote: italic,
  quoteBorder: dim,
  hr: dim,
  listBullet: cyan,
  bold,
  italic,
  strikethrough: attribute(9, 29),
  underline: attribute(4, 24),
}

export const dateAndTime = (time: number): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })

/** The renderer refuses a line that is wider than the terminal. */
export const fit = (line: string, width: number): string =>
  visibleWidth(line) > width ? truncateToWidth(line, width, "…") : line

/** One line, cut to the width. */
export const row = (text: string, width: number, paint = plain): string => fit(paint(plainLine(text, width * 4)), width)

/** The whole text, wrapped and hanging from a marker. */
export const paragraph = (text: string, width: number, paint = plain, marker = ""): Lines => {
  const indent = " ".repeat(visibleWidth(marker))
  return wrapTextWithAnsi(plainText(text).replaceAll("\t", "   "), Math.max(2, width - indent.length)).map(
    (line, index) => fit((index === 0 ? marker : indent) + paint(line), width),
  )
}

/** Markdown can spell a control as a character reference, such as `&#27;`. */
const withoutSpelledControls = (text: string) =>
  text.replace(/&#(x[\da-f]+|\d+);/gi, (reference, digits: string) => {
    const code = Number(`0${digits}`)
    return code <= 0xffff && plainText(String.fromCharCode(code)) === "" ? "\ufffd" : reference
  })

export const markdown = (text: string, width: number): Lines => {
  try {
    const lines = new Markdown(withoutSpelledControls(plainText(text)), 0, 0, markdownTheme).render(width)
    return lines.flatMap((line) => line.split("\n")).map((line) => fit(line.trimEnd(), width))
  } catch {
    // Nesting that is deep enough overflows the parser's stack.
    return paragraph(text, width)
  }
}
