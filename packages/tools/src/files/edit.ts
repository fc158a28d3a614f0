/** The `edit` tool: replaces exact text, and leaves every other byte as it was. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { attempt, defineTool, refusal, text } from "../define.js"
import { fileAccess, locate, type Location } from "../paths.js"
import { changeFile, type Existing } from "./change.js"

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
  if (first < 0) throw refusal(`oldString was not found in ${name}. It must match exactly, indentation included.`)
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

const revise = (input: Input, { name, path }: Location, before: Existing): string => {
  if (before.kind === "opaque") throw refusal(`${name} ${before.reason}, so it cannot be edited safely.`)
  if (input.oldString === input.newString) throw refusal("oldString and newString are the same.")
  if (input.oldString === "") {
    if (before.text === "") return input.newString
    throw refusal(`oldString is empty, but ${name} is not. Use write to replace the whole file.`)
  }
  if (before.kind === "absent") throw refusal(`File not found: ${path}`)
  return before.text.includes("\r\n") && !input.oldString.includes("\r")
    ? replaceAcrossEndings(before.text, input, name)
    : splitAtMatches(before.text, input, name).join(input.newString)
}

export const edit = defineTool({
  name: "edit",
  description:
    "Replace exact text in a file that you have read. oldString must match once, indentation included: " +
    "add surrounding lines to make it unique, or set replaceAll to change every match. Line endings are kept.",
  input: Input,
  permission: "edit",
  access: ({ filePath }, call) => attempt(() => fileAccess("edit", locate(filePath, call))),
  run: (input, call) =>
    attempt(() => locate(input.filePath, call)).pipe(
      Effect.flatMap((file) => changeFile(file, (before) => revise(input, file, before))),
    ),
})
