/** The `write` tool. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { attempt, defineTool, text } from "../define.js"
import { fileAccess, locate } from "../paths.js"
import { changeFile } from "./change.js"

export const write = defineTool({
  name: "write",
  description:
    "Create a file, with any missing folders, or replace all of its content. " +
    "Read an existing file first, and prefer edit to change a part of it.",
  input: Schema.Struct({
    filePath: text("Absolute, or relative to the working directory"),
    content: text("The file's whole content"),
  }),
  permission: "edit",
  access: ({ filePath }, call) => attempt(() => fileAccess("edit", locate(filePath, call))),
  run: ({ filePath, content }, call) =>
    attempt(() => locate(filePath, call)).pipe(Effect.flatMap((file) => changeFile(file, () => content))),
})
