/** What Claude refuses, and how it signs its thinking. */
import { type Fields, fieldsOf, listOf, stringOf } from "../fields.js"
import { eachSchema, noneAtTop, toolNames, validSchemas } from "./content.js"
import { allOf, firstComplaint, forModels, objectsIn, type Rule, unknownField } from "./rule.js"

const since46 = /claude-[a-z]+-([5-9]|4[.-][6-9])\b/
const since47 = /claude-[a-z]+-([5-9]|4[.-][7-9])\b/
const bindsThinking = /claude-([a-z]+-(5[.-][5-9]|[6-9])|fable-5[.-][1-9])\b/

const isThinking = ({ type }: Fields): boolean => type === "thinking" || type === "redacted_thinking"

/** Newer models send thinking with no text, unless the request asks to see it. */
export const hidesThinking = ({ model, thinking }: Fields): boolean => {
  const { type, display = since47.test(stringOf(model)) ? "omitted" : "summarized" } = fieldsOf(thinking)
  return type !== "between_tools" && display === "omitted"
}

/** FNV-1a. A signature here has only to change when what it covers does. */
const checksum = (text: string): string => {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  return (hash >>> 0).toString(16)
}

/** Newer models also sign the system prompt, the tools and the first `turns` messages, but not their breakpoints. */
export const signThinking = ({ model, system, tools, messages }: Fields, thought: string, turns = Infinity): string => {
  const earlier = listOf(messages)
    .slice(0, turns)
    .map(({ role, content }) => [role, stringOf(content) || listOf(content).filter((block) => !isThinking(block))])
  const covered = [thought, bindsThinking.test(stringOf(model)) && [system, tools, earlier]]
  return btoa(checksum(JSON.stringify(covered, (key, value: unknown) => (key === "cache_control" ? undefined : value))))
}

/**
 * A kind of block with no row here may have any field.
 * Source: the types in src/resources of anthropics/anthropic-sdk-typescript 1.25, betas included.
 */
const knownFields: Readonly<Record<string, string>> = {
  request: `model max_tokens messages system stream tools tool_choice temperature top_p top_k thinking output_config output_format
    stop_sequences metadata service_tier cache_control container context_management mcp_servers inference_geo speed diagnostics
    billing_policy compaction fallbacks fallback_credit_token resumption server_timeout_minutes thread`,
  custom:
    "type name description input_schema cache_control strict defer_loading input_examples allowed_callers eager_input_streaming",
  text: "type text cache_control citations",
  image: "type source cache_control transformations",
  document: "type source title context citations cache_control",
  thinking: "type thinking signature",
  redacted_thinking: "type data",
  tool_use: "type id name input caller toolset_name cache_control",
  tool_result: "type tool_use_id content is_error status toolset_name cache_control",
}

const blockComplaint = (block: Fields, body: Fields, turn: number): string | false | undefined => {
  const stray = unknownField(block, knownFields[stringOf(block.type)])
  if (stray) return stray
  if (block.type === "tool_result") {
    const inner = listOf(block.content)
    const empty = inner.length === 0 && !stringOf(block.content)
    if (block.is_error && empty) return "content cannot be empty if `is_error` is true"
    return firstComplaint(inner, (each) => blockComplaint(each, body, turn))
  }
  const source = fieldsOf(block.source)
  if (block.type === "document")
    return (
      source.type === "base64" && source.media_type !== "application/pdf" && "media_type should be 'application/pdf'"
    )
  if (block.type === "text") return stringOf(block.text).trim() === "" && "text content blocks must be non-empty"
  if (block.type === "tool_use")
    return /^[\w-]+$/.test(stringOf(block.id))
      ? !/^.{1,200}$/s.test(stringOf(block.name)) && "tool_use.name: String should have 1 to 200 characters"
      : "tool_use.id: String should match pattern"
  const forged = block.type === "thinking" && block.signature !== signThinking(body, stringOf(block.thinking), turn)
  return forged && "Invalid `signature` in `thinking` block"
}

export const claudeSampling: Rule = allOf(
  (body) =>
    "temperature" in body && "top_p" in body && "`temperature` and `top_p` cannot both be specified for this model.",
  forModels(
    since47,
    (body) => ("temperature" in body || "top_p" in body) && "`temperature` is deprecated for this model.",
    (body) => "top_k" in body && "`top_k` is deprecated for this model.",
    ({ thinking }) =>
      fieldsOf(thinking).type === "enabled" && '"thinking.type.enabled" is not supported for this model.',
  ),
)

/** Sources: code.claude.com/docs/en/errors and code.claude.com/docs/en/mcp#tools-with-invalid-input-schemas. */
export const claudeTools: Rule = allOf(
  toolNames(128),
  noneAtTop("oneOf", "allOf", "anyOf"),
  validSchemas,
  eachSchema(
    ({ properties }) =>
      Object.keys(fieldsOf(properties)).some((key) => !/^[\w.-]{1,64}$/.test(key)) &&
      "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
  ),
)

/** Source: platform.claude.com/docs/en/api/errors#prefill-not-supported. */
export const noPrefill: Rule = forModels(
  since46,
  ({ messages }) =>
    listOf(messages).at(-1)?.role === "assistant" &&
    "This model does not support assistant message prefill. The conversation must end with a user message.",
)

export const fourBreakpoints: Rule = (body) =>
  [...objectsIn(body)].filter((object) => object.cache_control).length > 4 &&
  "A maximum of 4 blocks with cache_control may be provided."

/** From reported errors. The need for `tools` is from 2024 (github.com/anthropics/anthropic-sdk-python/issues/494), and may have ended. */
const soundTurns: Rule = ({ messages, tools }) => {
  const turns = listOf(messages).map(({ content }) => listOf(content))
  const ids = turns.flat().flatMap(({ type, id }) => (type === "tool_use" ? [id] : []))
  if (new Set(ids).size < ids.length) return "`tool_use` ids must be unique"
  if (ids.length > 0 && listOf(tools).length === 0) return "`tools` must be defined to use `tool_use` blocks"
  return firstComplaint(turns, (blocks, turn) => {
    const late = blocks.some(({ type }, at) => type === "tool_result" && at > 0 && blocks[at - 1]?.type !== type)
    return late && `messages.${turn}: \`tool_result\` blocks must come first`
  })
}

const thinkingOpens: Rule = ({ messages }) =>
  firstComplaint(listOf(messages), ({ content }, turn) => {
    const thinks = listOf(content).map(isThinking)
    const misplaced = thinks.includes(true) && (!thinks[0] || thinks.at(-1) === true)
    return misplaced && `messages.${turn}: thinking must be a message's first block, and cannot be its last`
  })

const thinkingBudget: Rule = ({ thinking, temperature = 1, messages }) => {
  const { type, budget_tokens } = fieldsOf(thinking)
  if (type !== "enabled") return false
  if (!(Number(budget_tokens) >= 1024)) return "thinking.budget_tokens: Input should be greater than or equal to 1024"
  if (temperature !== 1) return "`temperature` may only be set to 1 when thinking is enabled."
  const turns = listOf(messages)
  const asked = turns.findLastIndex(
    ({ role, content }) => role === "user" && !listOf(content).some((block) => block.type === "tool_result"),
  )
  const [opening] = listOf(turns[asked + 1]?.content)
  return opening && !isThinking(opening) && "When `thinking` is enabled, a tool loop must start with a thinking block."
}

export const claudeMessages: Rule = allOf(
  soundTurns,
  ({ max_tokens }) => typeof max_tokens !== "number" && "max_tokens: Field required",
  ({ max_tokens }) => Number(max_tokens) < 0 && "max_tokens: Input should be greater than or equal to 0",
  ({ temperature }) => Number(temperature) > 1 && "temperature: range: 0..1",
  (body) => unknownField(body, knownFields.request),
  ({ tools }) =>
    firstComplaint(listOf(tools), (tool) => unknownField(tool, knownFields[stringOf(tool.type ?? "custom")])),
  ({ messages }) =>
    firstComplaint(
      listOf(messages),
      ({ content }, turn) =>
        !stringOf(content) &&
        listOf(content).length === 0 &&
        `messages.${turn}: all messages must have non-empty content`,
    ),
  (body) => firstComplaint(listOf(body.system), (block) => blockComplaint(block, body, 0)),
  thinkingOpens,
  thinkingBudget,
  ({ max_tokens, thinking }) =>
    Number(fieldsOf(thinking).budget_tokens) >= Number(max_tokens) &&
    "`max_tokens` must be greater than `thinking.budget_tokens`.",
  (body) =>
    firstComplaint(listOf(body.messages), ({ content }, turn) =>
      firstComplaint(listOf(content), (block, index) => {
        const complaint = blockComplaint(block, body, turn)
        return complaint && `messages.${turn}.content.${index}: ${complaint}`
      }),
    ),
)
