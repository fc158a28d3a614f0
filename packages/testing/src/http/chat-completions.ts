/** The server's side of OpenAI's chat-completions protocol. */
import type { ScriptedMessage } from "../script/request.js"
import { openAIError } from "./errors.js"
import type { Draft, Fields, Item, Protocol } from "./protocol.js"
import { fieldsOf, isSystem, listOf, stringOf, textIn, totalsOf } from "./protocol.js"

const reasons = { stop: "stop", "tool-calls": "tool_calls", length: "length" }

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

const chunk = (draft: Draft, delta: Fields, finish_reason: string | null = null) => ({
  ...envelope(draft, "chat.completion.chunk"),
  choices: [{ index: 0, delta, finish_reason }],
})

const usageOf = ({ tokens }: Draft) => {
  const { read, written, cached, thought } = totalsOf(tokens)
  const counts = { prompt_tokens: read, completion_tokens: written, total_tokens: read + written }
  return { ...counts, prompt_tokens_details: cached, completion_tokens_details: thought }
}

const only = (type: Item["type"], { items }: Draft) => items.filter((item) => item.type === type)

const callOf = ({ id, name, text }: Item) => ({ id, type: "function", function: { name, arguments: text } })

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
  openItem: (item, draft) => (item.type === "call" ? [callChunk(item, draft, callOf(item))] : []),
  extendItem: (item, piece, draft) => [
    item.type === "call"
      ? callChunk(item, draft, { function: { arguments: piece } })
      : chunk(draft, item.type === "text" ? { content: piece } : { reasoning_content: piece }),
  ],
  closeItem: () => [],
  finish: (draft) => [
    chunk(draft, {}, reasons[draft.reason]),
    ...(fieldsOf(draft.request.stream_options).include_usage
      ? [{ ...chunk(draft, {}), choices: [], usage: usageOf(draft) }]
      : []),
    "[DONE]",
  ],
  whole: (draft) => {
    const joined = (type: Item["type"]) => only(type, draft).reduce((all, { text }) => all + text, "")
    const calls = only("call", draft).map(callOf)
    const message = {
      role: "assistant",
      content: joined("text") || (calls.length > 0 ? null : ""),
      reasoning_content: joined("reasoning") || undefined,
      tool_calls: calls.length > 0 ? calls : undefined,
    }
    const choices = [{ index: 0, message, finish_reason: reasons[draft.reason] }]
    return { ...envelope(draft, "chat.completion"), choices, usage: usageOf(draft) }
  },
  error: openAIError,
  errorFrame: (error) => openAIError(error).body,
}
