/** Writes a Responses request. Each message and tool is encoded once, and later requests join the strings. */
import type { ModelRequest, ToolDefinition } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import { families, sentName } from "../families.js"
import { encodeOnce, fieldsOf, itemsOf, joinJson, toJson } from "../json.js"
import type { ModelOptions } from "../options.js"
import { outputLimit } from "../output-limit.js"
import { portableSchema } from "../schemas/portable.js"
import { historyEncoder } from "./history.js"

const longestCacheKey = 64

// Strict is the protocol's default, and it makes every optional parameter required.
const encodeTool = encodeOnce(({ name, description, parameters }: ToolDefinition) =>
  toJson({ type: "function", name, description, parameters: portableSchema(parameters), strict: false }),
)

const reasoningSettings = { include: ["reasoning.encrypted_content"], reasoning: { summary: "auto" } }

export const requestEncoder = (model: ModelRef, options: ModelOptions): ((request: ModelRequest) => string) => {
  const { body: extra } = options
  const name = sentName(options)
  const limitFor = outputLimit(options)
  const encodeHistory = historyEncoder(model)
  // Only a model that reasons takes `include`, and while it reasons it refuses `temperature` and `top_p`.
  const reasons = families.openAIReasoning.test(name) || options.reasoning === true || Boolean(extra?.reasoning)
  const samples = !reasons || fieldsOf(extra?.reasoning).effort === "none"

  return (request) => {
    const { sessionID, system, messages, tools, toolChoice, temperature, topP } = request
    const offered = [...tools.map(encodeTool), ...itemsOf(extra?.tools).map(toJson)]
    const settings = toJson({
      model: name,
      max_output_tokens: limitFor(request),
      stream: true,
      store: false,
      instructions: system || undefined,
      prompt_cache_key: sessionID.slice(-longestCacheKey),
      ...(reasons && reasoningSettings),
      ...(samples && { temperature, top_p: topP }),
      ...extra,
      tool_choice: offered.length > 0 ? (toolChoice ?? extra?.tool_choice) : undefined,
      // Written below. An extra `tools` holds the provider's own, such as web search.
      input: undefined,
      tools: undefined,
    })
    const toolsField = offered.length > 0 ? `,"tools":[${joinJson(offered)}]` : ""
    return `${settings.slice(0, -1)}${toolsField},"input":[${encodeHistory(messages)}]}`
  }
}
