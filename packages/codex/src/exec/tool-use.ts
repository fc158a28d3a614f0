/** Reads the items in which Codex acts as calls of a tool, with one shape for all. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Metadata } from "keelson/protocol"
import type { CodexItem } from "./events.js"

export const ToolUse = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  title: Schema.String,
  input: Metadata,
  status: Schema.Literals(["running", "completed", "failed"]),
  output: Schema.String,
  exitCode: Schema.optionalKey(Schema.Int),
})
export type ToolUse = typeof ToolUse.Type

const isText = Schema.is(Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }))

const mcpOutput = ({ error, result }: Extract<CodexItem, { type: "mcp_tool_call" }>): string => {
  if (error) return error.message
  const texts = result?.content.filter(isText).map(({ text }) => text) ?? []
  return texts.length === 0 && result?.structured_content ? JSON.stringify(result.structured_content) : texts.join("\n")
}

const describe = (item: CodexItem): Omit<ToolUse, "id" | "status"> | undefined => {
  switch (item.type) {
    case "command_execution": {
      const { command, aggregated_output: output, exit_code: exitCode } = item
      const exit = Predicate.isNumber(exitCode) ? { exitCode } : {}
      return { name: "bash", title: command, input: { command }, output, ...exit }
    }
    case "file_change": {
      const { changes } = item
      const output = changes.map(({ kind, path }) => `${kind} ${path}`).join("\n")
      return { name: "apply_patch", title: changes.map(({ path }) => path).join(", "), input: { changes }, output }
    }
    case "mcp_tool_call": {
      const input = Predicate.isObject(item.arguments) ? item.arguments : {}
      return { name: `${item.server}_${item.tool}`, title: item.tool, input, output: mcpOutput(item) }
    }
    case "collab_tool_call": {
      const input = { threads: item.receiver_thread_ids, ...(item.prompt ? { prompt: item.prompt } : {}) }
      const states = Object.entries(item.agents_states).map(([id, state]) => `${id}: ${state.message ?? state.status}`)
      return { name: item.tool, title: item.tool, input, output: states.join("\n") }
    }
    case "web_search":
      return { name: "web_search", title: item.query, input: { query: item.query }, output: "" }
    default:
      return undefined
  }
}

/** `ended` says that the item came in `item.completed`. An item that is not an action gives nothing. */
export const toolUseOf = (item: CodexItem, ended: boolean): ToolUse | undefined => {
  const described = describe(item)
  if (!described) return undefined
  const failed = "status" in item && (item.status === "failed" || item.status === "declined")
  return { id: item.id, ...described, status: failed ? "failed" : ended ? "completed" : "running" }
}
