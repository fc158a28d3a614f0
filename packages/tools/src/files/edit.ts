/** The `edit` tool: replaces one piece of text, and leaves every other byte as it was. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Secrets } from "keelson/engine"
import { attempt, attemptAsync, defineTool, refusal, text } from "../define.js"
import { fileAccess, locate, type Location, namedAccess } from "../paths.js"
import { changeFile, type Existing, preview } from "./change.js"
import { mask, withRealLines } from "./hidden.js"
import { nearestText, nearMatches, refitted } from "./near-match.js"
import { isStale, type Seen, sightings } from "./seen.js"
import { undoChanges } from "./undo.js"

const Input = Schema.Struct({
  filePath: text("Absolute, or relative to the working directory"),
  oldString: text("The exact text to replace, without read's line numbers"),
  newString: text("The text to put in its place"),
  replaceAll: Schema.optionalKey(Schema.Boolean.annotate({ description: "Replace every match (default false)" })),
})
type Input = typeof Input.Type

/** The text around the matches. */
const splitAtMatches = (content: string, { oldString, replaceAll }: Input, name: string): Array<string> => {
  const first = content.indexOf(oldString)
  if (!replaceAll && content.includes(oldString, first + 1))
    throw refusal(`oldString matches more than once in ${name}. Add surrounding lines to pick one, or set replaceAll.`)
  return content.split(oldString)
}

/** `read` shows no line endings, so "\n" matches either kind, and new lines end like the line where the match begins. */
const replaceAcrossEndings = (content: string, input: Input, name: string): string => {
  const endings = content.match(/\r?\n/g) ?? []
  const oldLines = input.oldString.split("\n").length - 1
  let line = 0
  return splitAtMatches(content.replaceAll("\r\n", "\n"), input, name)
    .map((kept, index) => {
      const inserted = index === 0 ? "" : input.newString.replace(/\r?\n/g, endings[line] ?? endings.at(-1) ?? "\n")
      if (index > 0) line += oldLines
      return inserted + kept.replaceAll("\n", () => endings[line++] ?? "\n")
    })
    .join("")
}

interface Circumstances {
  readonly file: Location
  readonly seen: ReadonlyArray<Seen>
  readonly secrets: Secrets
  /** Whether the `read` rules let an error quote the file. */
  readonly mayShow: boolean
}

/** Line breaks that both strings begin or end with only mark the edges of whole lines. */
const wholeLines = ({ oldString, newString }: Input) => {
  const [written, replacement] = [oldString.split(/\r?\n/), newString.split(/\r?\n/)]
  const endsLine = written.length > 1 && written.at(-1) === "" && replacement.at(-1) === ""
  return endsLine ? { written: written.slice(0, -1), replacement: replacement.slice(0, -1) } : { written, replacement }
}

/** Replaces the one run of lines that differs from `oldString` only in blanks. */
const replaceNearMatch = (content: string, input: Input, name: string): string | undefined => {
  const { written, replacement } = wholeLines(input)
  const bom = content.startsWith("\uFEFF") ? "\uFEFF" : ""
  const rows = content.slice(bom.length).split(/(?<=\n)/)
  const lines = rows.map((row) => row.replace(/\r?\n$/, ""))
  const [start, ...others] = nearMatches(lines, written)
  if (start === undefined) return undefined
  if (others.length > 0) {
    const places = [start, ...others.slice(0, 9)].map((at) => at + 1).join(", ")
    throw refusal(
      `oldString differs in blanks from more than one place in ${name} (lines ${places}). Copy one exactly.`,
    )
  }
  const end = start + written.length
  const real = lines.slice(start, end)
  const fitted = refitted(real, written, replacement)
  // An edit that is about blanks, and would change nothing, was made from a wrong idea of them.
  if (!fitted || fitted.join("\n") === real.join("\n")) return undefined
  const endingAt = (at: number) => rows[at]?.slice(lines[at]?.length) ?? ""
  const block = fitted.join(endingAt(start) || endingAt(0) || "\n") + (fitted.length > 0 ? endingAt(end - 1) : "")
  return bom + rows.slice(0, start).join("") + block + rows.slice(end).join("")
}

const notFound = (content: string, { oldString }: Input, { file, mayShow }: Circumstances) => {
  const lines = content.replace(/^\uFEFF/, "").split(/\r?\n/)
  const nearest = mayShow ? nearestText(lines, oldString.split(/\r?\n/)) : undefined
  return refusal(
    `oldString was not found in ${file.name}. It must match exactly, indentation included.` +
      (oldString.includes(mask) ? ` ${mask} may stand for a secret, so leave it out.` : "") +
      (nearest ? ` The nearest text is:\n${nearest}` : ""),
  )
}

const revise = (given: Input, around: Circumstances, before: Existing): string => {
  const { name, path } = around.file
  if (before.kind === "opaque") throw refusal(`${name} ${before.reason}, so it cannot be edited safely.`)
  if (given.oldString === given.newString) throw refusal("oldString and newString are the same.")
  if (given.oldString === "") {
    if (before.text === "") return given.newString
    throw refusal(`oldString is empty, but ${name} is not. Use write to replace the whole file.`)
  }
  if (before.kind === "absent") throw refusal(`File not found: ${path}`)
  const content = before.text
  // Only masked lines are put back: the start of a long line is a fair thing to replace.
  const real = (part: string) => (part.includes(mask) ? withRealLines(content, part, around.secrets) : part)
  const input = { ...given, oldString: real(given.oldString), newString: real(given.newString) }
  const acrossEndings = content.includes("\r\n") && !input.oldString.includes("\r")
  const isExact = (acrossEndings ? content.replaceAll("\r\n", "\n") : content).includes(input.oldString)
  // One exact match is text that the model knows, whatever else has changed.
  if (isStale(around.seen, before.digest) && (!isExact || input.replaceAll))
    throw refusal(`${name} has changed since you last saw it, so nothing was edited. Read it again first.`)
  if (isExact && acrossEndings) return replaceAcrossEndings(content, input, name)
  if (isExact) return splitAtMatches(content, input, name).join(input.newString)
  const replaced = replaceNearMatch(content, input, name)
  if (replaced === undefined) throw notFound(content, input, around)
  return replaced
}

export const edit = defineTool({
  name: "edit",
  description:
    "Replace exact text in a file that you have read. oldString must match once, indentation included: " +
    "add surrounding lines to make it unique, or set replaceAll to change every match. Line endings are kept.",
  input: Input,
  permission: "edit",
  undo: undoChanges,
  access: Effect.fnUntraced(function* (input, call) {
    const file = yield* attempt(() => locate(input.filePath, call))
    const around = { file, seen: [], mayShow: false, secrets: yield* Secrets }
    // Without the digest, an approval outlives someone's change to another part of the file.
    const { digest: _, ...change } = yield* attemptAsync(() => preview(file, (before) => revise(input, around, before)))
    return yield* attempt(() => fileAccess("edit", file, change))
  }),
  run: Effect.fnUntraced(function* (input, call) {
    const file = yield* attempt(() => locate(input.filePath, call))
    const seen = yield* sightings(call, file.path)
    const mayShow = (yield* call.judge(namedAccess("read", file))).every((action) => action === "allow")
    const around = { file, seen, mayShow, secrets: yield* Secrets }
    return yield* changeFile(file, seen, (before) => revise(input, around, before))
  }),
})
