/** The server's side of OpenAI's chat-completions protocol. */
import type { ScriptedMessage } from "../script/request.js"
import { openAIError } from "./errors.js"
import { type Fields, fieldsOf, listOf, stringOf, textIn } from "./fields.js"
import { type Draft, isSystem, type Item, type Protocol, totalsOf } from "./protocol.js"
import { thoughtSignature } from "./vendors/gemini.js"

const reasons = {
  stop: "stop",
  "tool-calls": "tool_calls",
  length: "length",
  malformed: "function_call_filter: MALFORMED_FUNCTION_CALL",
}

const endingOf = ({ vendor, reason }: Draft): Fields =>
  vendor === "openrouter" && reason === "malformed"
    ? { finish_reason: "error", native_finish_reason: "MALFORMED_FUNCTION_CALL" }
    : { finish_reason: reasons[reason] }

const reasoningOf = ({ vendor }: Draft, text: string): Fields => {
  if (vendor === "mistral") return { content: [{ type: "thinking", thinking: [{ type: "text", text }] }] }
  return vendor === "groq" || vendor === "openrouter" ? { reasoning: text } : { reasoning_content: text }
}

const messageOf = ({ role, content, tool_calls, tool_call_id }: Fields): ScriptedMessage => {
  const text = textIn(content)
  if (role === "tool") return { role, text, callID: stringOf(tool_call_id) }
  if (role !== "assistant") return { role: "user", text }
  const calls = listOf(tool_calls).map((call) => ({
    id: stringOf(call.id),
    name: stringOf(fieldsOf(call.function).name),
  }))
  return { role, text, calls }
}

const envelope = ({ n, created, model }: Draft, object: string) => ({ id: `chatcmpl-${n}`, object, created, model })

const chunk = (draft: Draft, delta: Fields, ending: Fields = { finish_reason: null }) => ({
  ...envelope(draft, "chat.completion.chunk"),
  choices: [{ index: 0, delta, ...ending }],
})

const usageOf = ({ tokens }: Draft) => {
  const { read, written, cached, thought } = totalsOf(tokens)
  const counts = { prompt_tokens: read, completion_tokens: written, total_tokens: read + written }
  return { ...counts, prompt_tokens_details: cached, completion_tokens_details: thought }
}

const only = (type: Item["type"], { items }: Draft) => items.filter((item) => item.type === type)

const callOf = (item: Item, draft: Draft) => ({
  id: item.id,
  type: "function",
  function: { name: item.name, arguments: item.text },
  // Gemini signs the first call of a step.
  ...(draft.vendor === "google" &&
    only("call", draft)[0] === item && { extra_content: { google: { thought_signature: thoughtSignature } } }),
})

const callChunk = (item: Item, draft: Draft, fields: Fields) =>
  chunk(draft, { tool_calls: [{ index: only("call", draft).indexOf(item), ...fields }] })

export const chatCompletions: Protocol = {
  name: "chat-completions",
  path: "/chat/completions",
  requestIDHeader: "x-request-id",
  event: (frame) => `data: ${JSON.stringify(frame)}\n\n`,
  read: (body) => {
    const all = listOf(body.messages)
    const system = all.filter(isSystem).map(({ content }) => textIn(content))
    return { system: system.join("\n"), messages: all.filter((message) => !isSystem(message)).map(messageOf) }
  },
  start: (draft) => [chunk(draft, { role: "assistant", content: "" })],
  openItem: (item, draft) => (item.type === "call" ? [callChunk(item, draft, callOf(item, draft))] : []),
  extendItem: (item, piece, draft) => [
    item.type === "call"
      ? callChunk(item, draft, { function: { arguments: piece } })
      : chunk(draft, item.type === "text" ? { content: piece } : reasoningOf(draft, piece)),
  ],
  closeItem: () => [],
  finish: (draft) => [
    chunk(draft, {}, endingOf(draft)),
    ...(fieldsOf(draft.request.stream_options).include_usage || draft.vendor === "mistral"
      ? [{ ...chunk(draft, {}), choices: [], usage: usageOf(draft) }]
      : []),
    "[DONE]",
  ],
  whole: (draft) => {
    const joined = (type: Item["type"]) => only(type, draft).reduce((all, { text }) => all + text, "")
    const calls = only("call", draft).map((item) => callOf(item, draft))
    const message = {
      role: "assistant",
      ...(joined("reasoning") !== "" && reasoningOf(draft, joined("reasoning"))),
      content: joined("text") || (calls.length > 0 ? null : ""),
      tool_calls: calls.length > 0 ? calls : undefined,
    }
    const choices = [{ index: 0, message, ...endingOf(draft) }]
    return { ...envelope(draft, "chat.completion"), choices, usage: usageOf(draft) }
  },
  error: openAIError,
  errorFrame: (error) => openAIError(error).body,
}
