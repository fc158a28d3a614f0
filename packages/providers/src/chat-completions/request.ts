/** Writes a chat-completions request. Each message and tool is encoded once, and later requests join the strings. */
import type { ModelRequest, ToolDefinition } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import { sentName } from "../families.js"
import { encodeOnce, type Fields, itemsOf, joinJson, toJson } from "../json.js"
import type { ModelOptions } from "../options.js"
import { outputLimit } from "../output-limit.js"
import { claudeSchema } from "../schemas/claude.js"
import { geminiSchema } from "../schemas/gemini.js"
import { portableSchema } from "../schemas/portable.js"
import type { Dialect } from "./dialect.js"
import { historyEncoder } from "./history.js"

const toolEncoder = (schemaOf: (parameters: Fields) => Fields) =>
  encodeOnce(({ name, description, parameters }: ToolDefinition) =>
    toJson({ type: "function", function: { name, description, parameters: schemaOf(parameters) } }),
  )

const toolEncoders = {
  portable: toolEncoder(portableSchema),
  claude: toolEncoder(claudeSchema),
  gemini: toolEncoder(geminiSchema),
}

const samplingFor = ({ sampling }: Dialect, { temperature, topP }: ModelRequest, effort: unknown): Fields => {
  if (sampling === "neither" || (sampling === "unless-reasoning" && effort !== "none")) return {}
  return { temperature, top_p: sampling === "one" && temperature !== undefined ? undefined : topP }
}

export const requestEncoder = (model: ModelRef, options: ModelOptions, dialect: Dialect) => {
  const { body = {} } = options
  const ownCaching = "cache_control" in body
  const encodeHistory = historyEncoder(model, ownCaching ? { ...dialect, cacheBreakpoints: false } : dialect)
  const limitFor = "max_tokens" in body || "max_completion_tokens" in body ? undefined : outputLimit(options)

  return (request: ModelRequest): string => {
    const offered = [...request.tools.map(toolEncoders[dialect.schemas]), ...itemsOf(body.tools).map(toJson)]
    const hasTools = offered.length > 0
    const effort = body.reasoning_effort ?? (hasTools && dialect.toolsWithoutReasoning ? "none" : undefined)
    const settings = toJson({
      model: sentName(options),
      stream: true,
      stream_options: body.stream === false || !dialect.asksForUsage ? undefined : { include_usage: true },
      [dialect.limitField]: limitFor?.(request),
      reasoning_effort: effort,
      ...samplingFor(dialect, request, effort),
      ...body,
      cache_control: body.cache_control ?? undefined,
      // Settings for tools are refused in a request that has none.
      tool_choice: hasTools ? (request.toolChoice ?? body.tool_choice) : undefined,
      parallel_tool_calls: hasTools ? body.parallel_tool_calls : undefined,
      // Written below. An extra `tools` holds the provider's own, such as web search.
      messages: undefined,
      tools: undefined,
    })
    const toolsField = hasTools ? `,"tools":[${joinJson(offered)}]` : ""
    return `${settings.slice(0, -1)}${toolsField},"messages":[${encodeHistory(request)}]}`
  }
}
