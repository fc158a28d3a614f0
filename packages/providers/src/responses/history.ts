/** Writes a session's messages as input items that the protocol accepts, whichever models wrote them. */
import { createHash } from "node:crypto"
import { type AssistantContent, type ModelMessage, sameModel, type ToolExchange } from "keelson/engine"
import type { Attachment, ModelRef } from "keelson/protocol"
import { toSendable } from "../attachments.js"
import { type Fields, toJson } from "../json.js"

export const boundedID = (id: string): string =>
  id !== "" && id.length <= 64 ? id : createHash("sha1").update(id).digest("hex")

const inputText = (text: string): Fields => ({ type: "input_text", text })

const inputFile = (attachment: Attachment): Fields => {
  const file = toSendable(attachment)
  if (file.kind === "image") return { type: "input_image", image_url: file.url, detail: "auto" }
  if (file.kind === "pdf") return { type: "input_file", filename: file.filename, file_data: file.url }
  return inputText(file.text)
}

const callItems = (call: ToolExchange, call_id: string | undefined, id: unknown): ReadonlyArray<Fields> => {
  // A model may have invented a name that the protocol forbids.
  const name = call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "_"
  const files = (call.attachments ?? []).map(inputFile)
  const output = files.length === 0 ? call.output : [inputText(call.output), ...files]
  return [
    { type: "function_call", id, call_id, name, arguments: toJson(call.input) },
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

const reasoningItem = (text: string, { id, encrypted_content }: Fields): Fields => ({
  type: "reasoning",
  id,
  summary: text === "" ? [] : [{ type: "summary_text", text }],
  encrypted_content,
})

/** Reasoning is refused without its encrypted content, or without the very item that followed it. */
const sendableParts = (content: ReadonlyArray<AssistantContent>, own: boolean): ReadonlyArray<AssistantContent> => {
  const kept: Array<AssistantContent> = []
  for (const part of content.toReversed()) {
    const { id, encrypted_content } = part.metadata ?? {}
    const sendable =
      part.type === "reasoning"
        ? own && Boolean(id) && Boolean(encrypted_content) && kept.at(-1)?.metadata?.after === id
        : part.type === "tool" || part.text !== ""
    if (sendable) kept.push(part)
  }
  return kept.toReversed()
}

/** Results follow all of a reply's items, which so stay in the order that the model wrote them. */
const assistantItems = (content: ReadonlyArray<AssistantContent>, own: boolean, callIDs: ReadonlyArray<string>) => {
  const parts = sendableParts(content, own)
  let calls = 0
  const groups = parts.map((part, index): ReadonlyArray<Fields> => {
    const metadata: Fields = (own ? part.metadata : undefined) ?? {}
    // An item's id pairs it with its reasoning, and is refused if that is missing.
    const id = parts[index - 1]?.type === "reasoning" ? metadata.id : undefined
    if (part.type === "tool") return callItems(part, callIDs[calls++], id)
    return [part.type === "text" ? messageItem(part.text, id, metadata.phase) : reasoningItem(part.text, metadata)]
  })
  return [...groups.flatMap((group) => group.slice(0, 1)), ...groups.flatMap((group) => group.slice(1))]
}

const inputItems = (message: ModelMessage, model: ModelRef, callIDs: ReadonlyArray<string>): ReadonlyArray<Fields> => {
  if (message.role === "assistant") return assistantItems(message.content, sameModel(message.model, model), callIDs)
  const content = message.content.map((part) => (part.type === "file" ? inputFile(part) : inputText(part.text)))
  return [{ type: "message", role: "user", content }]
}

/** Some servers number calls afresh in each reply. A new id depends only on earlier ones, so prefixes stay cached. */
const claimCallIDs = (message: ModelMessage, taken: Set<string>): ReadonlyArray<string> => {
  const ids: Array<string> = []
  for (const part of message.content) {
    if (part.type !== "tool") continue
    let id = boundedID(part.callID)
    while (taken.has(id)) id = boundedID(`${id}_${taken.size}`)
    taken.add(id)
    ids.push(id)
  }
  return ids
}

export const historyEncoder = (model: ModelRef): ((messages: ReadonlyArray<ModelMessage>) => string) => {
  const cache = new WeakMap<ModelMessage, { readonly callIDs: ReadonlyArray<string>; readonly json: string }>()
  const encode = (message: ModelMessage, callIDs: ReadonlyArray<string>): string => {
    const known = cache.get(message)
    if (known?.callIDs.every((id, index) => id === callIDs[index])) return known.json
    const json = inputItems(message, model, callIDs).map(toJson).join(",")
    cache.set(message, { callIDs, json })
    return json
  }
  return (messages) => {
    const taken = new Set<string>()
    const encoded = messages.map((message) => encode(message, claimCallIDs(message, taken)))
    return encoded.filter((json) => json !== "").join(",")
  }
}
