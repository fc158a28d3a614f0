/** What a person's draft asks for: a prompt with its `@file` mentions, a `/command`, or a `!command`. */
import type { Prompt, PromptPart } from "keelson/protocol"

export type Typed =
  | { readonly type: "prompt"; readonly text: string }
  | { readonly type: "shell"; readonly line: string }
  | { readonly type: "command"; readonly name: string; readonly args: string }
  /** A slash and one word that names no command, which is more likely a slip than a prompt. */
  | { readonly type: "unknown"; readonly name: string }

/** A prompt may well start with a path. A backslash before a leading `!` or `/` makes that plain text. */
export const readTyped = (draft: string, commandNames: ReadonlyArray<string>): Typed => {
  const text = draft.trim()
  if (/^\\[!/]/.test(text)) return { type: "prompt", text: text.slice(1) }
  // "![a](b)" is a Markdown picture, and "!!!" is a feeling.
  if (/^!\s*[^\s![?]/.test(text)) return { type: "shell", line: text.slice(1).trim() }
  const [, name, args = ""] = /^\/(\S+)(?:\s+([^]*))?$/.exec(text) ?? []
  if (name !== undefined && commandNames.includes(name)) return { type: "command", name, args }
  if (name !== undefined && args === "" && /^[\w:-]+$/.test(name)) return { type: "unknown", name }
  return { type: "prompt", text: draft }
}

/** The draft that `readTyped` reads as this prompt, so that text which comes back to a draft never turns into a command. */
export const draftFor = ({ text = "", shell }: Pick<Prompt, "text" | "shell">): string => {
  if (shell !== undefined) return `!${shell}`
  return readTyped(text, []).type === "shell" || /^\s*\/[\w:-]+(?:\s|$)/.test(text) ? `\\${text.trim()}` : text
}

const mention = /(?<![^\s([])@(?:"([^"\n]+)"|([^\s"#]*[^\s"#.,;:!?)\]]))(?:#L?(\d+)(?:-L?(\d+))?)?/g

/** How a path is written in a draft. */
export const mentionOf = (path: string): string => (/[\s#]|[.,;:!?)\]]$/.test(path) ? `@"${path}"` : `@${path}`)

/** The mention that is being typed at the end of `textBeforeCursor`: where its `@` is, and what follows that. */
export const mentionAtEnd = (textBeforeCursor: string): { start: number; query: string } | undefined => {
  const match = /(?<![^\s([])@(?:"([^"\n]*)|([^\s"]*))$/.exec(textBeforeCursor)
  return match ? { start: match.index, query: match[1] ?? match[2] ?? "" } : undefined
}

/** Every word that may name a file. `@someone` and `@types/node` are among them. */
export const mentionsIn = (text: string): ReadonlyArray<string> => [
  ...new Set(Array.from(text.matchAll(mention), ([, quoted, bare]) => quoted ?? bare ?? "")),
]

const fileUrl = (path: string): string => `file://${path.split("/").map(encodeURIComponent).join("/")}`

/** A part for each mention of one of `known`, which are paths relative to `directory`. `@a.ts#10-20` names lines. */
export const mentionedFiles = (text: string, known: Iterable<string>, directory: string): Array<PromptPart> => {
  const files = new Set(known)
  const parts = new Map<string, PromptPart>()
  for (const [, quoted, bare, start, end = start] of text.matchAll(mention)) {
    const filename = quoted ?? bare ?? ""
    if (!files.has(filename)) continue
    const lines = start === undefined ? "" : `?start=${start}&end=${end}`
    const url = fileUrl(`${directory.replace(/\/$/, "")}/${filename}`) + lines
    parts.set(url, { type: "file", mime: "text/plain", url, filename })
  }
  return [...parts.values()]
}
