/** What `codex exec --json` prints, under Codex's own names. Fields that a later version adds stay in `raw`. */
import * as Schema from "effect/Schema"

/** The version of Codex that these schemas were written against. */
export const codexVersion = "0.177.3"

const Count = Schema.Int.check(Schema.isGreaterThanOrEqualTo(0))
const Status = Schema.Literals(["in_progress", "completed", "failed", "declined"])
const Message = Schema.Struct({ message: Schema.String })
const maybe = <S extends Schema.Top>(schema: S) => Schema.optionalKey(Schema.NullOr(schema))

/** The running total of a thread. Input includes the cached tokens, and output includes reasoning. */
export const CodexUsage = Schema.Struct({
  input_tokens: Count,
  cached_input_tokens: Schema.optionalKey(Count),
  cache_write_input_tokens: Schema.optionalKey(Count),
  output_tokens: Count,
  reasoning_output_tokens: Schema.optionalKey(Count),
})
export type CodexUsage = typeof CodexUsage.Type

const item = <const Type extends string, Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ id: Schema.String, type: Schema.Literal(type), ...fields })

/** An item's id is unique only within one process. */
export const CodexItem = Schema.Union([
  item("agent_message", { text: Schema.String }),
  item("reasoning", { text: Schema.String }),
  item("command_execution", {
    command: Schema.String,
    aggregated_output: Schema.String,
    exit_code: maybe(Schema.Int),
    status: Status,
  }),
  item("file_change", {
    changes: Schema.Array(Schema.Struct({ path: Schema.String, kind: Schema.Literals(["add", "delete", "update"]) })),
    status: Status,
  }),
  item("mcp_tool_call", {
    server: Schema.String,
    tool: Schema.String,
    arguments: Schema.optionalKey(Schema.Unknown),
    result: maybe(
      Schema.Struct({ content: Schema.Array(Schema.Unknown), structured_content: Schema.optionalKey(Schema.Unknown) }),
    ),
    error: maybe(Message),
    status: Status,
  }),
  item("collab_tool_call", {
    tool: Schema.String,
    sender_thread_id: Schema.String,
    receiver_thread_ids: Schema.Array(Schema.String),
    prompt: maybe(Schema.String),
    agents_states: Schema.Record(
      Schema.String,
      Schema.Struct({ status: Schema.String, message: maybe(Schema.String) }),
    ),
    status: Status,
  }),
  item("web_search", { query: Schema.String, action: Schema.optionalKey(Schema.Unknown) }),
  item("todo_list", { items: Schema.Array(Schema.Struct({ text: Schema.String, completed: Schema.Boolean })) }),
  item("error", Message.fields),
])
export type CodexItem = typeof CodexItem.Type

const event = <const Type extends string, Fields extends Schema.Struct.Fields>(type: Type, fields: Fields) =>
  Schema.Struct({ type: Schema.Literal(type), ...fields, raw: Schema.String })

export const KnownEvent = Schema.Union([
  event("thread.started", { thread_id: Schema.String }),
  event("turn.started", {}),
  event("turn.completed", { usage: CodexUsage }),
  event("turn.failed", { error: Message }),
  event("item.started", { item: CodexItem }),
  event("item.updated", { item: CodexItem }),
  event("item.completed", { item: CodexItem }),
  // Not an ending: Codex prints one at each of its own retries.
  event("error", Message.fields),
])

/** `raw` is the line as it came. `unknown` is JSON of another type, or with a payload that does not fit its type. */
export const CodexEvent = Schema.Union([...KnownEvent.members, event("unknown", {})])
export type CodexEvent = typeof CodexEvent.Type
