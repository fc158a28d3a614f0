/** Writes a Responses request. Each message and tool is encoded once, and later requests join the strings. */
import type { ModelRequest, ToolDefinition } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import { encodeOnce, type Fields, fieldsOf, itemsOf, toJson } from "../json.js"
import { historyEncoder } from "./history.js"

const longestCacheKey = 64
const reasoningModel = /(^|[/:])(o\d|codex|gpt-[5-9](?!.*-chat))/i

// Strict is the protocol's default, and it makes every optional parameter required.
const encodeTool = encodeOnce(({ name, description, parameters }: ToolDefinition) =>
  toJson({ type: "function", name, description, parameters, strict: false }),
)

const reasoningSettings = { include: ["reasoning.encrypted_content"], reasoning: { summary: "auto" } }

export const requestEncoder = (model: ModelRef, extra: Fields | undefined): ((request: ModelRequest) => string) => {
  const encodeHistory = historyEncoder(model)
  // Only a model that reasons takes `include`, and while it reasons it refuses `temperature` and `top_p`.
  const reasons = reasoningModel.test(model.modelID) || Boolean(extra?.reasoning)
  const samples = !reasons || fieldsOf(extra?.reasoning).effort === "none"

  return ({ sessionID, system, messages, tools, temperature, topP }) => {
    const settings = toJson({
      model: model.modelID,
      stream: true,
      store: false,
      instructions: system || undefined,
      prompt_cache_key: sessionID.slice(-longestCacheKey),
      ...(reasons && reasoningSettings),
      ...(samples && { temperature, top_p: topP }),
      ...extra,
      // Written below. An extra `tools` holds the provider's own, such as web search.
      input: undefined,
      tools: undefined,
    })
    const offered = [...tools.map(encodeTool), ...itemsOf(extra?.tools).map(toJson)]
    const toolsField = offered.length > 0 ? `,"tools":[${offered.join(",")}]` : ""
    return `${settings.slice(0, -1)}${toolsField},"input":[${encodeHistory(messages)}]}`
  }
}
