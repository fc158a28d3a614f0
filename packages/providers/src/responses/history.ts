/** Writes a session's messages as input items that the protocol accepts, whichever models wrote them. */
import type { AssistantContent, ModelMessage, ToolExchange } from "keelson/engine"
import { portableName, sameModel } from "#internal/engine"
import type { Attachment, ModelRef } from "keelson/protocol"
import { toSendable } from "../attachments.js"
import { callRenamer, plainIDs } from "../call-ids.js"
import { encodeOnce, type Fields, joinJson, toJson } from "../json.js"

const inputText = (text: string): Fields => ({ type: "input_text", text })

const inputFile = (attachment: Attachment): Fields => {
  const file = toSendable(attachment)
  if (file.kind === "image") return { type: "input_image", image_url: file.url, detail: "auto" }
  if (file.kind === "pdf") return { type: "input_file", filename: file.filename, file_data: file.url }
  return inputText(file.text)
}

const callItems = (call: ToolExchange, id: unknown): ReadonlyArray<Fields> => {
  const call_id = call.callID
  const files = (call.attachments ?? []).map(inputFile)
  const output = files.length === 0 ? call.output : [inputText(call.output), ...files]
  return [
    { type: "function_call", id, call_id, name: portableName(call.name), arguments: toJson(call.input) },
    { type: "function_call_output", call_id, output },
  ]
}

const messageItem = (text: string, id: unknown, phase: unknown): Fields => ({
  type: "message",
  role: "assistant",
  phase,
  ...(id === undefined
    ? { content: text }
    : { id, status: "completed", content: [{ type: "output_text", text, annotations: [] }] }),
})

const reasoningItem = (text: string, { id, encrypted_content, plainIn }: Fields): Fields => ({
  type: "reasoning",
  id,
  summary: text === "" || plainIn === "content" ? [] : [{ type: "summary_text", text }],
  content: plainIn === "content" ? [{ type: "reasoning_text", text }] : undefined,
  encrypted_content: plainIn === "encrypted_content" ? text : encrypted_content,
})

/** Sealed reasoning is refused without its encrypted content, or without the very item that followed it. */
const sendableParts = (content: ReadonlyArray<AssistantContent>, own: boolean): ReadonlyArray<AssistantContent> => {
  const kept: Array<AssistantContent> = []
  for (const part of content.toReversed()) {
    const { id, encrypted_content, plainIn } = part.metadata ?? {}
    const next = kept.at(-1)
    const sendable =
      part.type === "reasoning"
        ? own && next && (plainIn || (id && encrypted_content && next.metadata?.after === id))
        : part.type === "tool" || part.text !== ""
    if (sendable) kept.push(part)
  }
  return kept.toReversed()
}

/** Results follow all of a reply's items, which so stay in the order that the model wrote them. */
const assistantItems = (content: ReadonlyArray<AssistantContent>, own: boolean): ReadonlyArray<Fields> => {
  const parts = sendableParts(content, own)
  const groups = parts.map((part, index): ReadonlyArray<Fields> => {
    const metadata: Fields = (own ? part.metadata : undefined) ?? {}
    // An item's id pairs it with its reasoning, and is refused if that is missing.
    const id = parts[index - 1]?.type === "reasoning" ? metadata.id : undefined
    if (part.type === "tool") return callItems(part, id)
    return [part.type === "text" ? messageItem(part.text, id, metadata.phase) : reasoningItem(part.text, metadata)]
  })
  return [...groups.flatMap((group) => group.slice(0, 1)), ...groups.flatMap((group) => group.slice(1))]
}

const inputItems = (message: ModelMessage, model: ModelRef): ReadonlyArray<Fields> => {
  if (message.role === "assistant") return assistantItems(message.content, sameModel(message.model, model))
  const content = message.content.map((part) => (part.type === "file" ? inputFile(part) : inputText(part.text)))
  return [{ type: "message", role: "user", content }]
}

export const historyEncoder = (model: ModelRef): ((messages: ReadonlyArray<ModelMessage>) => string) => {
  const renameCalls = callRenamer(plainIDs(/^.{1,64}$/s))
  const encode = encodeOnce((message: ModelMessage) => inputItems(message, model).map(toJson).join(","))
  return (messages) => joinJson(renameCalls(messages).map(encode))
}
