/** A session as it travels between databases, and what it changed in files. */
import * as Schema from "effect/Schema"
import { Message } from "./message.js"
import { SessionInfo, Todo } from "./session.js"

export const SessionExport = Schema.Struct({
  info: SessionInfo,
  messages: Schema.Array(Message),
  todos: Schema.Array(Todo),
})
export type SessionExport = typeof SessionExport.Type

export const Imported = Schema.Struct({ info: SessionInfo, warnings: Schema.Array(Schema.String) })
export type Imported = typeof Imported.Type

export const FileDiff = Schema.Struct({
  file: Schema.String,
  /** A unified diff. */
  patch: Schema.String,
  additions: Schema.Finite,
  deletions: Schema.Finite,
  status: Schema.Literals(["added", "modified", "deleted"]),
  /** Why a rewind cannot take back what a command did to it. */
  irreversible: Schema.optional(Schema.String),
})
export type FileDiff = typeof FileDiff.Type

/** OpenCode's two ways for a prompt to ask for a subagent. */
export const Delegation = Schema.Union([
  Schema.Struct({ type: Schema.Literal("agent"), name: Schema.String }),
  Schema.Struct({
    type: Schema.Literal("subtask"),
    agent: Schema.String,
    description: Schema.String,
    prompt: Schema.String,
  }),
])
export type Delegation = typeof Delegation.Type

/** A delegation as text that asks the model for the `task` tool, so that permissions apply as to any call. */
export const delegationText = (part: Delegation) =>
  ({
    type: "text",
    synthetic: true,
    text:
      part.type === "agent"
        ? `Hand this request to a subagent: call the task tool with subagent_type ${JSON.stringify(part.name)}.`
        : `Call the task tool with ${JSON.stringify({ subagent_type: part.agent, description: part.description, prompt: part.prompt })}.`,
  }) as const
