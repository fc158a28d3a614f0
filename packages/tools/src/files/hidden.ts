/** Puts back what `read` keeps from the model: secrets, the ends of long lines, line endings and the BOM. */
import * as TextDiff from "effect/TextDiff"
import type { Secrets } from "keelson/engine"
import { refusal } from "../define.js"
import { cutMark, shortLine } from "../output.js"

export const mask = "[redacted]"
const bom = "\uFEFF"

const withoutBom = (text: string) => (text.startsWith(bom) ? text.slice(1) : text)
const linesOf = (text: string) => withoutBom(text).split(/\r?\n/)
export const gains = (mark: string, before: string, after: string): boolean =>
  after.split(mark).length > before.split(mark).length

/** Where `text` has a line as `read` showed it, and that could be only one line of `original`, it gets the real one. */
export const withRealLines = (original: string, text: string, secrets: Secrets): string => {
  if (!text.includes(mask) && shortLine(text) === text && shortLine(original) === original) return text
  const real = new Map<string, string | undefined>()
  for (const line of linesOf(original)) {
    const shown = secrets.hide(shortLine(line))
    if (!shown.includes(mask) && !shown.endsWith(cutMark)) continue
    for (const form of [shown, shown.replace(cutMark, "")])
      real.set(form, real.has(form) && real.get(form) !== line ? undefined : line)
  }
  return real.size === 0 ? text : text.replace(/[^\r\n\uFEFF]+/g, (line) => real.get(line) ?? line)
}

export const refuseStandIns = (name: string, before: string, after: string, secrets: Secrets): void => {
  if (gains(mask, before, after) && secrets.hide(before) !== before)
    throw refusal(
      `${mask} stands for a secret in ${name}, which this would destroy. Use edit on the text around it, and leave it out.`,
    )
  if (gains(cutMark, before, after) && linesOf(before).some((line) => shortLine(line) !== line))
    throw refusal(`"${cutMark}" stands for the rest of a long line in ${name}, which this would destroy. Use edit.`)
}

/** A line that stays keeps its ending, and a new one ends as most do. */
const withEndings = (original: string, text: string): string => {
  if (!original.includes("\r\n") || text.includes("\r\n")) return text
  const endings = original.match(/\r?\n/g) ?? []
  const crlf = endings.filter((ending) => ending !== "\n").length
  if (crlf === endings.length) return text.replaceAll("\n", "\r\n")
  const usual = crlf * 2 > endings.length ? "\r\n" : "\n"
  let line = 0
  return TextDiff.lines(original.replaceAll("\r\n", "\n"), text, { maxEdits: 2000 })
    .flatMap(({ _tag, items }) =>
      items.map((item) => {
        const ending = _tag === "Insert" ? usual : (endings[line++] ?? usual)
        return _tag === "Delete" ? "" : item.replace("\n", ending)
      }),
    )
    .join("")
}

export const inFormOf = (original: string, text: string): string =>
  original.startsWith(bom) ? bom + withEndings(withoutBom(original), withoutBom(text)) : withEndings(original, text)
