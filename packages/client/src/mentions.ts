/** The `@file` words of a text, as people type them. */
import type { PromptPart } from "keelson/protocol"

/** An `@` after a letter is an address's, except in the scripts that put no space between words. */
const opening = String.raw`(?<![^\s([{,;:'"“‘「『（，。；：！？、\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}])@`
const letter = String.raw`(?:(?![,;]@)[^\s"“”「」『』，。；：！？、])`
const range = String.raw`[#:]L?(\d+)(?:[-–]L?(\d+))?`
const mention = new RegExp(String.raw`${opening}(?:"([^"\n]+)"(?:${range})?|(${letter}+))`, "gu")
const beingTyped = new RegExp(String.raw`${opening}(?:"([^"\n]*)|(${letter}*))$`, "u")
const withRange = new RegExp(`^(.+?)${range}`)

export const mostMentions = 50

/** How a path is written in a draft. */
export const mentionOf = (path: string): string =>
  /[\s#:“”「」『』，。；：！？、]|[,;]@|[.,;!?)\]}'’）]$/.test(path) ? `@"${path}"` : `@${path}`

/**
 * The mention that is being typed at the end of `textBeforeCursor`: where its `@` is, and the path to search for.
 * Once lines follow the path, there is nothing left to complete.
 */
export const mentionAtEnd = (textBeforeCursor: string): { start: number; query: string } | undefined => {
  const match = beingTyped.exec(textBeforeCursor)
  if (!match || /.[#:]L?(?:\d|$)/.test(match[2] ?? "")) return undefined
  return { start: match.index, query: (match[1] ?? match[2] ?? "").replace(/^(?:\.\/)+/, "") }
}

/** Relative to `directory`, with no `.` or `..`. A path that leads outside has none. */
const inside = (path: string, directory: string): string | undefined => {
  if (path.startsWith("~/")) return undefined
  const root = directory.split("/").filter(Boolean)
  const names = path.startsWith("/") ? [] : [...root]
  for (const name of path.split("/")) {
    if (name === "..") names.pop()
    else if (name !== "" && name !== ".") names.push(name)
  }
  const isInside = names.length > root.length && root.every((name, index) => names[index] === name)
  return isInside ? names.slice(root.length).join("/") : undefined
}

interface Reading {
  readonly path: string
  /** A file URL's query. */
  readonly lines: string
}

export interface Mention {
  readonly written: string
  /** What it may name inside the folder, the most literal first, since words and punctuation can cling to a path. */
  readonly readings: ReadonlyArray<Reading>
}

const reading = (path: string | undefined, start?: string, end = start): ReadonlyArray<Reading> =>
  path ? [{ path, lines: start === undefined ? "" : `?start=${start}&end=${end}` }] : []

/** Every word that may name a file. `@someone` and `@types/node` are among them. */
export const mentionsIn = (text: string, directory: string): ReadonlyArray<Mention> => {
  const mentions = new Map<string, Mention>()
  for (const [whole, quoted, start, end, bare = ""] of text.matchAll(mention)) {
    const word = bare.slice(0, 1024).replace(/[.,;:!?)\]}'’）]+$/, "")
    if (quoted === undefined && word === "") continue
    const ranged = withRange.exec(word)
    const readings = [
      ...reading(quoted, start, end),
      ...reading(word),
      ...(ranged
        ? reading(ranged[1], ranged[2], ranged[3])
        : reading(/^.+?\.[a-z\d]+(?=[#'),:]|\P{ASCII})/iu.exec(word)?.[0])),
    ].flatMap(({ path, lines }) => {
      const relative = inside(path, directory)
      return relative === undefined ? [] : [{ path: relative, lines }]
    })
    const written = quoted === undefined ? `@${word}` : whole
    mentions.set(written, { written, readings })
  }
  return [...mentions.values()]
}

/** An accent may be one character on a keyboard and two on a disk. */
const pathAmong = (paths: ReadonlyArray<string>, wanted: string): string | undefined =>
  paths.map((path) => path.replace(/\/$/, "")).find((path) => path.normalize() === wanted.normalize())

export const isMentionPart = (part: PromptPart): boolean => part.type === "file" && part.url.startsWith("file:")

export const mentionedPaths = (parts: ReadonlyArray<PromptPart>): ReadonlyArray<string> =>
  parts.flatMap((part) => (part.type === "file" && isMentionPart(part) ? (part.filename ?? []) : []))

/** The folder in which some mentions were found. With none, any folder tells as well which paths lead outside. */
export const folderOf = ([part]: ReadonlyArray<PromptPart>): string =>
  part?.type === "file" && part.filename && isMentionPart(part)
    ? decodeURIComponent(new URL(part.url).pathname).slice(0, -part.filename.length)
    : "/project"

const fileUrl = (path: string): string => `file://${path.split("/").map(encodeURIComponent).join("/")}`

/** A part for each mention of one of `known`, which are paths relative to `directory`. */
export const mentionedFiles = (text: string, known: ReadonlyArray<string>, directory: string): Array<PromptPart> => {
  const parts = new Map<string, PromptPart>()
  for (const { readings } of mentionsIn(text, directory)) {
    for (const { path, lines } of readings) {
      const filename = pathAmong(known, path)
      if (filename === undefined) continue
      const url = fileUrl(`${directory.replace(/\/$/, "")}/${filename}`) + lines
      parts.set(url, { type: "file", mime: "text/plain", url, filename })
      break
    }
  }
  return [...parts.values()]
}

/** Says which words look like paths and yet attach nothing, and why. `@someone` needs no remark. */
export const unattached = (text: string, parts: ReadonlyArray<PromptPart>, directory: string): string | undefined => {
  const attached = mentionedPaths(parts)
  const reasons = mentionsIn(text, directory).flatMap(({ written, readings }, index) => {
    if (!/[./"#:]/.test(written) || readings.some(({ path }) => pathAmong(attached, path))) return []
    if (readings.length === 0) return `${written} is not inside the session's folder`
    return index < mostMentions ? `${written} names no file` : `${written} is past the limit of ${mostMentions}`
  })
  if (reasons.length === 0) return undefined
  const more = reasons.length > 5 ? `; and ${reasons.length - 5} more` : ""
  return `Not attached: ${reasons.slice(0, 5).join("; ")}${more}.`
}
