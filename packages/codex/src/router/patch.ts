/** Turns an edit into a patch that Codex applies to the byte, or says why none exists. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

/** The message is for the model. */
export class EditRefused extends Data.TaggedError("EditRefused")<{ readonly message: string }> {}

export const refuse = (message: string) => Effect.fail(new EditRefused({ message }))

export interface Change {
  /** Absolute and canonical. */
  readonly path: string
  /** Undefined for a new file. */
  readonly before: string | undefined
  readonly after: string
}

const hasBareLf = (text: string) => /(?<!\r)\n/.test(text)

/** What Codex's patcher would alter or misread. */
const obstacles: ReadonlyArray<{ readonly when: (change: Change) => boolean; readonly reason: string }> = [
  {
    when: ({ path }) => /[\p{Cc}\p{Cs}\u2028\u2029]|\s$/u.test(path),
    reason: "A patch cannot name a path that holds a control character or ends in white space.",
  },
  { when: ({ before, after }) => before === after, reason: "old_text and new_text are the same." },
  { when: ({ after }) => after.includes("\0") || /\p{Cs}/u.test(after), reason: "The result would not be plain text." },
  {
    when: ({ after }) => after !== "" && !after.endsWith("\n"),
    reason:
      "The file would have no final newline, and a patch always adds one. End it with a newline, or use the shell.",
  },
  {
    when: ({ before, after }) => before === undefined && after.includes("\r"),
    reason: "A patch cannot create a file with carriage returns. Use LF line endings, or the shell.",
  },
  {
    when: ({ before = "", after }) =>
      [before, after].some((text) => /\r(?!\n)/.test(text)) ||
      ([before, after].some((text) => text.includes("\r")) && [before, after].some(hasBareLf)),
    reason: "A patch cannot mix or change line endings (CRLF and LF). Keep to the file's own, or use the shell.",
  },
]

const linesOf = (text: string) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"))

const marked = (mark: string, lines: ReadonlyArray<string>) => lines.map((line) => mark + line)

/** The patcher takes the first loose match of a hunk, so the hunk spans the whole file. */
const wholeFileHunk = (before: string, after: string) => {
  const [old, next] = [linesOf(before), linesOf(after)]
  // An unterminated last line is rewritten even if its text stays, to gain its newline.
  const terminated = before.endsWith("\n")
  const shared = Math.min(old.length - (terminated ? 0 : 1), next.length)
  let head = 0
  while (head < shared && old[head] === next[head]) head++
  let tail = 0
  while (terminated && head + tail < shared && old.at(-1 - tail) === next.at(-1 - tail)) tail++
  return [
    ...marked(" ", old.slice(0, head)),
    ...marked("-", old.slice(head, old.length - tail)),
    ...marked("+", next.slice(head, next.length - tail)),
    ...marked(" ", old.slice(old.length - tail)),
  ]
}

export const patchOf = (change: Change): Effect.Effect<string, EditRefused> => {
  const obstacle = obstacles.find(({ when }) => when(change))
  if (obstacle) return refuse(obstacle.reason)
  const { path, before, after } = change
  const body =
    before === undefined
      ? [`*** Add File: ${path}`, ...marked("+", linesOf(after))]
      : [`*** Update File: ${path}`, "@@", ...wholeFileHunk(before, after)]
  return Effect.succeed(["*** Begin Patch", ...body, "*** End Patch", ""].join("\n"))
}

/** Overlapping matches count: `aa` occurs twice in `aaa`. */
export const replaceOnce = (text: string, oldText: string, newText: string): Effect.Effect<string, EditRefused> => {
  const at = text.indexOf(oldText)
  if (at < 0) {
    const hint = text.includes("\r\n") && hasBareLf(oldText) ? " The file's lines end in CRLF." : ""
    return refuse(`old_text was not found in the file.${hint}`)
  }
  if (text.includes(oldText, at + 1))
    return refuse("old_text matches more than once. Include more of the text around it.")
  return Effect.succeed(text.slice(0, at) + newText + text.slice(at + oldText.length))
}
