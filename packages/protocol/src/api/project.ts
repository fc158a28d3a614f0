/** The files, commands and shell of the machine that a host serves, under OpenCode's names. They are an admin's. */
import { get, post } from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as Schema from "effect/Schema"
import { Outcome, PromptPart } from "../input.js"
import { Message } from "../message.js"
import * as errors from "./errors.js"
import { WirePrompt } from "./shapes.js"

const text = Schema.optional(Schema.String)

export const CommandInfo = Schema.Struct({
  name: Schema.String,
  description: text,
  source: Schema.Literals(["command", "skill"]),
  agent: text,
  /** As `provider/model`. */
  model: text,
  subtask: Schema.optional(Schema.Boolean),
  template: Schema.String,
  /** What to type after the name: its author's hint, or else the template's placeholders. */
  hints: Schema.Array(Schema.String),
}).annotate({ identifier: "Command" })
export type CommandInfo = typeof CommandInfo.Type

const { messageID, agent, model, delivery, variant } = WirePrompt.fields

export const CommandCall = Schema.Struct({
  command: Schema.String,
  arguments: text,
  messageID,
  /** The command's own agent and model outrank these. */
  agent,
  /** As `provider/model`. */
  model: text,
  variant,
  delivery,
  parts: Schema.optional(Schema.Array(PromptPart.members[1])),
})
export type CommandCall = typeof CommandCall.Type

const ShellCall = Schema.Struct({ command: Schema.String, messageID, agent, model, delivery })

const EntryType = Schema.Literals(["file", "directory"])

const finding = {
  query: Schema.optional(Schema.String.check(Schema.isMaxLength(1024))),
  type: Schema.optional(EntryType),
  limit: Schema.optional(Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 200 }))),
  directory: text,
}

const inDirectory = { query: { directory: text }, error: errors.always }

/** It answers with the last message, or at once with the outcome if `return=representation` is preferred. */
const submission = {
  params: { sessionID: Schema.String },
  headers: { prefer: text },
  success: [Outcome, Message],
  error: errors.prompt,
} as const

export const project = HttpApiGroup.make("project").add(
  // Relative paths, the best match first. A directory's ends in a slash.
  get("findFiles", "/find/file", {
    query: { ...finding, dirs: Schema.optional(Schema.Boolean) },
    success: Schema.Array(Schema.String),
    error: errors.always,
  }),
  get("findEntries", "/api/fs/find", {
    query: { ...finding, "location[directory]": text },
    success: Schema.Struct({
      location: Schema.Struct({
        directory: Schema.String,
        project: Schema.Struct({ id: Schema.String, directory: Schema.String }),
      }),
      data: Schema.Array(Schema.Struct({ path: Schema.String, type: EntryType })),
    }),
    error: errors.always,
  }),
  get("commands", "/command", { success: Schema.Array(CommandInfo), error: errors.always }),
  post("command", "/session/:sessionID/command", { ...submission, payload: CommandCall }),
  post("shell", "/session/:sessionID/shell", { ...submission, payload: ShellCall }),
  get("current", "/project/current", {
    ...inDirectory,
    success: Schema.Struct({
      id: Schema.String,
      worktree: Schema.String,
      vcs: Schema.optional(Schema.Literal("git")),
      time: Schema.Struct({ created: Schema.Finite, updated: Schema.Finite }),
      sandboxes: Schema.Tuple([]),
    }),
  }),
  get("vcs", "/vcs", { ...inDirectory, success: Schema.Struct({ branch: text }) }),
  get("mcp", "/mcp", {
    success: Schema.Record(
      Schema.String,
      Schema.Struct({ status: Schema.Literals(["connected", "failed"]), error: text }),
    ),
    error: errors.always,
  }),
)
