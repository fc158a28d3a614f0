/** The transcript, in OpenCode's shapes: one user message an input, one assistant message a step. */
import * as Schema from "effect/Schema"
import { SavedError } from "./failure.js"
import { ModelRef } from "./ids.js"
import { Intent } from "./input.js"
import { Text } from "./text.js"

export const Metadata = Schema.Record(Schema.String, Schema.Unknown)
export type Metadata = typeof Metadata.Type

/** The counts do not overlap: `input` leaves out cached tokens, and `output` leaves out reasoning. */
export const Tokens = Schema.Struct({
  input: Schema.Finite,
  output: Schema.Finite,
  reasoning: Schema.Finite,
  cache: Schema.Struct({ read: Schema.Finite, write: Schema.Finite }),
})
export type Tokens = typeof Tokens.Type

export const noTokens: Tokens = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } }

const partOf = { id: Schema.String, sessionID: Schema.String, messageID: Schema.String }
const Span = Schema.Struct({ start: Schema.Finite, end: Schema.optional(Schema.Finite) })

export const TextPart = Schema.Struct({
  ...partOf,
  type: Schema.Literal("text"),
  text: Text,
  synthetic: Schema.optional(Schema.Boolean),
  ignored: Schema.optional(Schema.Boolean),
  time: Schema.optional(Span),
  metadata: Schema.optional(Metadata),
})
export type TextPart = typeof TextPart.Type

export const ReasoningPart = Schema.Struct({
  ...partOf,
  type: Schema.Literal("reasoning"),
  text: Text,
  time: Span,
  /** What the provider needs to be sent back, such as a signature. */
  metadata: Schema.optional(Metadata),
})
export type ReasoningPart = typeof ReasoningPart.Type

export const Attachment = Schema.Struct({
  mime: Schema.String,
  url: Schema.String,
  filename: Schema.optional(Text),
})
export type Attachment = typeof Attachment.Type

export const FilePart = Schema.Struct({
  ...partOf,
  type: Schema.Literal("file"),
  ...Attachment.fields,
  /** The text that was at a `file:` URL when its prompt was accepted. */
  content: Schema.optional(Text),
})
export type FilePart = typeof FilePart.Type

/** A tool's attachment has a file part's other fields too, unless it was imported without them. */
const ToolAttachment = Schema.Struct({
  ...Attachment.fields,
  id: Schema.optional(Schema.String),
  sessionID: Schema.optional(Schema.String),
  messageID: Schema.optional(Schema.String),
  type: Schema.optional(Schema.Literal("file")),
})

export const ToolState = Schema.Union([
  Schema.Struct({ status: Schema.Literal("pending"), input: Metadata, raw: Schema.String }),
  Schema.Struct({
    status: Schema.Literal("running"),
    input: Metadata,
    title: Schema.optional(Text),
    metadata: Schema.optional(Metadata),
    time: Span,
  }),
  Schema.Struct({
    status: Schema.Literal("completed"),
    input: Metadata,
    output: Text,
    /** The output before it was cut for the model, if it was, and is at most 1 MiB. */
    whole: Schema.optional(Text),
    title: Text,
    metadata: Metadata,
    attachments: Schema.optional(Schema.Array(ToolAttachment)),
    time: Span,
  }),
  Schema.Struct({
    status: Schema.Literal("error"),
    input: Metadata,
    error: Text,
    metadata: Schema.optional(Metadata),
    time: Span,
  }),
])
export type ToolState = typeof ToolState.Type

export const ToolPart = Schema.Struct({
  ...partOf,
  type: Schema.Literal("tool"),
  tool: Schema.String,
  callID: Schema.String,
  state: ToolState,
  metadata: Schema.optional(Metadata),
})
export type ToolPart = typeof ToolPart.Type

export const CompactionPart = Schema.Struct({ ...partOf, type: Schema.Literal("compaction"), auto: Schema.Boolean })
export type CompactionPart = typeof CompactionPart.Type

export const Part = Schema.Union([TextPart, ReasoningPart, FilePart, ToolPart, CompactionPart])
export type Part = typeof Part.Type

export const UserInfo = Schema.Struct({
  id: Schema.String,
  sessionID: Schema.String,
  role: Schema.Literal("user"),
  time: Schema.Struct({ created: Schema.Finite }),
  agent: Schema.String,
  model: ModelRef,
  intent: Schema.optional(Intent),
  /** Set on the report of a subagent or a deferred call: the session that it comes from, and the objective that it served. */
  report: Schema.optional(
    Schema.Struct({
      sessionID: Schema.String,
      objective: Schema.Finite,
      /** The tool part that shows the same outcome. */
      partID: Schema.optional(Schema.String),
    }),
  ),
  /** The tenant's user who sent it, or whose call it reports on. */
  user: Schema.optional(Schema.String),
  /** Set when no person wrote this message: it stands for a call by the host's code. */
  byHost: Schema.optional(Schema.Boolean),
  /** Set on a scheduled prompt. It is the host's, so its text is synthetic. */
  scheduled: Schema.optional(Schema.Boolean),
})
export type UserInfo = typeof UserInfo.Type

export const AssistantInfo = Schema.Struct({
  id: Schema.String,
  sessionID: Schema.String,
  role: Schema.Literal("assistant"),
  /** The newest input that this step answers. */
  parentID: Schema.String,
  time: Schema.Struct({ created: Schema.Finite, completed: Schema.optional(Schema.Finite) }),
  agent: Schema.String,
  /** The agent again, under the name that OpenCode's clients read. */
  mode: Schema.String,
  providerID: Schema.String,
  modelID: Schema.String,
  path: Schema.Struct({ cwd: Schema.String, root: Schema.String }),
  cost: Schema.Finite,
  tokens: Tokens,
  finish: Schema.optional(Schema.String),
  error: Schema.optional(SavedError),
  /** The answer as a value, when its prompt asked for one. */
  structured: Schema.optional(Schema.Unknown),
  /** Set when no model wrote this message: it runs the call whose approval, with this id, came after its own step. */
  resumes: Schema.optional(Schema.String),
  /** Set when no model wrote this message: it runs a person's own shell line or, with `byHost`, the host's call. */
  shell: Schema.optional(Schema.Boolean),
  byHost: Schema.optional(Schema.Boolean),
  /** Set when no model wrote this message: it lists the calls that a rewind took out of the history, and did not undo. */
  stays: Schema.optional(Schema.Boolean),
  /** Set when a person wrote this message in the agent's place. */
  author: Schema.optional(Schema.String),
  /** Set when this message is a compaction's summary. */
  summary: Schema.optional(Schema.Boolean),
  /** The earlier messages that the model still sees word for word, after this summary. */
  kept: Schema.optional(Schema.Array(Schema.String)),
})
export type AssistantInfo = typeof AssistantInfo.Type

export const MessageInfo = Schema.Union([UserInfo, AssistantInfo])
export type MessageInfo = typeof MessageInfo.Type

export const Message = Schema.Struct({ info: MessageInfo, parts: Schema.Array(Part) })
export type Message = typeof Message.Type

/** A message's text parts, joined. */
export const textOf = (message: Message): string =>
  message.parts.flatMap((part) => (part.type === "text" && !part.ignored ? [part.text] : [])).join("\n")
