/** Writes a Messages request: its settings, its tools and its cache breakpoints. */
import type { ModelRequest, ToolDefinition } from "keelson/engine"
import { portableName } from "#internal/engine"
import type { ModelRef } from "keelson/protocol"
import { families, sentName } from "../families.js"
import { countOf, encodeOnce, type Fields, fieldsOf, itemsOf, joinJson, toJson } from "../json.js"
import type { ModelOptions } from "../options.js"
import { outputLimit, usualOutput } from "../output-limit.js"
import { claudeSchema } from "../schemas/claude.js"
import { portableSchema } from "../schemas/portable.js"
import { isThinking, type Turn, turnEncoder } from "./turns.js"

const toolEncoder = (schemaOf: (parameters: Fields) => Fields) =>
  encodeOnce(({ name, description, parameters }: ToolDefinition) =>
    toJson({ name, description, input_schema: schemaOf(parameters) }),
  )

const toolEncoders = { portable: toolEncoder(portableSchema), claude: toolEncoder(claudeSchema) }

/** A history with calls needs tools to be defined, even when none is on offer. */
const retiredTools = ({ messages }: ModelRequest): ReadonlyArray<string> => {
  const names = messages.flatMap(({ content }) => content.flatMap((part) => (part.type === "tool" ? [part.name] : [])))
  return [...new Set(names.map(portableName))].map((name) =>
    toJson({ name, description: "Not available now.", input_schema: { type: "object" } }),
  )
}

/** With a budget, a tool loop has to begin with thinking. One that another model began goes on without. */
const loopLacksThinking = (turns: ReadonlyArray<Turn>): boolean => {
  const start = turns.findLastIndex(({ role, opensWith }) => role === "user" && opensWith !== "tool_result")
  const opening = turns[start + 1]
  return opening !== undefined && !isThinking(opening.opensWith)
}

const isOn = ({ type }: Fields): boolean => type === "enabled" || type === "adaptive"

/** Newer models write their notes between calls as thinking, which comes empty unless `display` asks for it. */
const thinkingFor = (name: string, body: Fields): unknown => {
  const byDefault = families.claudeSince5.test(name) ? { type: "adaptive" } : undefined
  const thinking = "thinking" in body ? body.thinking : byDefault
  const hidden = isOn(fieldsOf(thinking)) && families.claudeSince47.test(name)
  return hidden ? { display: "summarized", ...fieldsOf(thinking) } : thinking
}

/** Thinking allows neither setting, nor does Claude from 4.7 on. No model since Opus 4.1 takes both. */
const sampling = ({ temperature, topP }: ModelRequest, fixed: boolean): Fields => {
  if (fixed) return {}
  return temperature === undefined ? { top_p: topP } : { temperature: Math.min(temperature, 1) }
}

export const requestEncoder = (model: ModelRef, options: ModelOptions) => {
  const name = sentName(options)
  const body: Fields = { ...options.body, thinking: thinkingFor(name, options.body ?? {}) }
  const isClaude = families.claude.test(name)
  const encodeTurns = turnEncoder(model, isClaude)
  const encodeTool = toolEncoders[isClaude ? "claude" : "portable"]
  const thinking = fieldsOf(body.thinking)
  // The protocol has no default for `max_tokens`, so an unknown ceiling has to be guessed.
  const budget = countOf(thinking.budget_tokens)
  const limit = { ...options.limit, output: options.limit?.output || usualOutput + budget }
  const limitFor = outputLimit({ ...options, limit }, budget)
  const cacheControl = "cache_control" in body ? body.cache_control : { type: "ephemeral" }
  /** Makes a breakpoint of the last object in some JSON. */
  const cached = (json: string): string =>
    cacheControl ? `${json.slice(0, -1)},"cache_control":${toJson(cacheControl)}}` : json

  return (request: ModelRequest): string => {
    const turns = encodeTurns(request.messages)
    const offered = [...request.tools.map(encodeTool), ...itemsOf(body.tools).map(toJson)]
    const tools = offered.length > 0 ? offered : retiredTools(request)
    const settings = toJson({
      model: name,
      stream: true,
      max_tokens: limitFor(request),
      ...sampling(request, isOn(thinking) || families.claudeSince47.test(name)),
      ...body,
      ...(thinking.type === "enabled" && loopLacksThinking(turns) && { thinking: undefined }),
      ...((offered.length === 0 || request.toolChoice === "none") && {
        tool_choice: tools.length > 0 ? { type: "none" } : undefined,
      }),
      // Written below.
      cache_control: undefined,
      system: undefined,
      tools: undefined,
      messages: undefined,
    })
    // The newest user's turn writes the cache. The one before reads it, however many blocks have come between.
    const messages = turns.map(({ role, blocks }, index) => {
      const isBreakpoint = role === "user" && index >= turns.length - 3
      return `{"role":"${role}","content":[${isBreakpoint ? cached(blocks) : blocks}]}`
    })
    const system = request.system.trim() && `,"system":[${cached(toJson({ type: "text", text: request.system }))}]`
    const toolsField = tools.length > 0 ? `,"tools":[${cached(tools.join(","))}]` : ""
    return `${settings.slice(0, -1)}${toolsField}${system},"messages":[${joinJson(messages)}]}`
  }
}
