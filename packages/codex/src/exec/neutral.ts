/** A run's events with nothing of Codex in their shape, for programs that follow several kinds of agent. */
import * as Schema from "effect/Schema"
import type { CodexEvent, CodexItem, CodexUsage } from "./events.js"
import { ToolUse, toolUseOf } from "./tool-use.js"

/** As reported: `input` includes the cached tokens, and `output` includes reasoning. */
const TokenCounts = Schema.Struct({
  input: Schema.Int,
  cacheRead: Schema.Int,
  cacheWrite: Schema.Int,
  output: Schema.Int,
  reasoning: Schema.Int,
})
export type TokenCounts = typeof TokenCounts.Type

export const RunEvent = Schema.Union([
  Schema.Struct({ type: Schema.Literal("started"), sessionID: Schema.String }),
  Schema.Struct({ type: Schema.Literal("message"), text: Schema.String }),
  Schema.Struct({ type: Schema.Literal("tool"), ...ToolUse.fields }),
  Schema.Struct({ type: Schema.Literal("done"), tokens: TokenCounts }),
  Schema.Struct({ type: Schema.Literal("failed"), message: Schema.String }),
  Schema.Struct({ type: Schema.Literal("other"), raw: Schema.String }),
])
export type RunEvent = typeof RunEvent.Type

export const countsOf = (usage: CodexUsage): TokenCounts => ({
  input: usage.input_tokens,
  cacheRead: usage.cached_input_tokens ?? 0,
  cacheWrite: usage.cache_write_input_tokens ?? 0,
  output: usage.output_tokens,
  reasoning: usage.reasoning_output_tokens ?? 0,
})

const ofItem = (item: CodexItem, ended: boolean): RunEvent | undefined => {
  if (item.type === "agent_message" && ended) return { type: "message", text: item.text }
  const use = toolUseOf(item, ended)
  return use && { type: "tool", ...use }
}

/** Each event gives exactly one. Only `done` and `failed` end a run. */
export const toRunEvent = (event: CodexEvent): RunEvent => {
  switch (event.type) {
    case "thread.started":
      return { type: "started", sessionID: event.thread_id }
    case "turn.completed":
      return { type: "done", tokens: countsOf(event.usage) }
    case "turn.failed":
      return { type: "failed", message: event.error.message }
    default: {
      const neutral = "item" in event ? ofItem(event.item, event.type === "item.completed") : undefined
      return neutral ?? { type: "other", raw: event.raw }
    }
  }
}
