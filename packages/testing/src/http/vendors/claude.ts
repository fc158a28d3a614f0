/** What Claude refuses, and how it signs its thinking. */
import { type Fields, fieldsOf, listOf, stringOf } from "../protocol.js"
import { allOf, firstComplaint, forModels, objectsIn, type Rule } from "./rule.js"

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

const blockComplaint = (block: Fields, body: Fields, turn: number): string | false => {
  if (block.type === "text") return stringOf(block.text).trim() === "" && "text content blocks must be non-empty"
  if (block.type === "tool_use")
    return !/^[\w-]+$/.test(stringOf(block.id)) && "tool_use.id: String should match pattern"
  const forged = block.type === "thinking" && block.signature !== signThinking(body, stringOf(block.thinking), turn)
  return forged && "Invalid `signature` in `thinking` block"
}

export const claudeSampling: Rule = allOf(
  (body) =>
    "temperature" in body && "top_p" in body && "`temperature` and `top_p` cannot both be specified for this model.",
  forModels(
    since47,
    (body) => ("temperature" in body || "top_p" in body) && "`temperature` is deprecated for this model.",
  ),
)

export const fourBreakpoints: Rule = (body) =>
  [...objectsIn(body)].filter((object) => object.cache_control).length > 4 &&
  "A maximum of 4 blocks with cache_control may be provided."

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

export const claudeMessages: Rule = allOf(
  soundTurns,
  ({ max_tokens }) => typeof max_tokens !== "number" && "max_tokens: Field required",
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
