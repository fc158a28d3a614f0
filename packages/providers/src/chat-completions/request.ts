/** Writes a chat-completions request. Each message and tool is encoded once, and later requests join the strings. */
import type { AssistantContent, ModelMessage, ModelRequest, ToolDefinition, ToolExchange } from "keelson/engine"
import { sameModel, type UserContent } from "keelson/engine"
import type { Attachment, ModelRef } from "keelson/protocol"
import { toSendable } from "../attachments.js"
import { callName, callRenamer } from "../call-ids.js"
import { encodeOnce, type Fields, itemsOf, toJson } from "../json.js"

const longestCallID = 40

const encodeTool = encodeOnce(({ name, description, parameters }: ToolDefinition) =>
  toJson({ type: "function", function: { name, description, parameters } }),
)

const filePart = (attachment: Attachment): Fields => {
  const file = toSendable(attachment)
  if (file.kind === "image") return { type: "image_url", image_url: { url: file.url } }
  if (file.kind === "pdf") return { type: "file", file: { filename: file.filename, file_data: file.url } }
  return { type: "text", text: file.text }
}

const userMessage = (content: ReadonlyArray<UserContent>): Fields => {
  const parts = content.map((part) => (part.type === "file" ? filePart(part) : { type: "text", text: part.text }))
  // Servers for text-only models take a string and nothing else.
  const onlyText = parts.every((part) => part.type === "text")
  return { role: "user", content: onlyText ? parts.map((part) => part.text).join("\n\n") : parts }
}

const toolCall = (call: ToolExchange, own: boolean): Fields => ({
  id: call.callID,
  type: "function",
  function: { name: callName(call.name), arguments: toJson(call.input) },
  extra_content: own ? call.metadata?.extra_content : undefined,
})

/** Tool messages hold only text, so the files that tools returned follow as a user's message. */
const toolResults = (calls: ReadonlyArray<ToolExchange>): ReadonlyArray<Fields> => {
  const results = calls.map((call) => ({ role: "tool", tool_call_id: call.callID, content: call.output }))
  const files = calls.flatMap((call) =>
    (call.attachments ?? []).flatMap((file): ReadonlyArray<UserContent> => [
      { type: "text", text: `Returned by the tool call ${call.callID}:` },
      { type: "file", ...file },
    ]),
  )
  return files.length === 0 ? results : [...results, userMessage(files)]
}

/** The decoder marks the reasoning that its server wants back. The rest would be refused as an unknown field. */
const reasoningFields = (content: ReadonlyArray<AssistantContent>): Fields => {
  const parts = content.flatMap((part) => (part.type === "reasoning" ? [part] : []))
  const details = parts.flatMap((part) => itemsOf(part.metadata?.reasoning_details))
  const wanted = parts.some((part) => part.metadata?.field === "reasoning_content")
  return {
    reasoning_content: wanted ? parts.map((part) => part.text).join("") : undefined,
    reasoning_details: details.length > 0 ? details : undefined,
  }
}

const wireMessages = (message: ModelMessage, model: ModelRef, withTools: boolean): ReadonlyArray<Fields> => {
  if (message.role === "user") return [userMessage(message.content)]
  const own = sameModel(message.model, model)
  const calls = message.content.filter((part) => part.type === "tool")
  const text = message.content.flatMap((part) => (part.type === "text" && part.text ? [part.text] : [])).join("\n\n")
  if (text === "" && calls.length === 0) return []
  const assistant = {
    role: "assistant",
    content: text || null,
    ...(own && (withTools || calls.length > 0) ? reasoningFields(message.content) : {}),
    tool_calls: calls.length > 0 ? calls.map((call) => toolCall(call, own)) : undefined,
  }
  return [assistant, ...toolResults(calls)]
}

export const requestEncoder = (model: ModelRef, extra: Fields | undefined): ((request: ModelRequest) => string) => {
  const messageEncoder = (withTools: boolean) =>
    encodeOnce((message: ModelMessage) => wireMessages(message, model, withTools).map(toJson).join(","))
  const encodeWithTools = messageEncoder(true)
  const encodeWithout = messageEncoder(false)
  // A server takes back the ids that it made, but another's may be too long for it.
  const rename = callRenamer((id, message) => id.length <= longestCallID || sameModel(message.model, model))

  return ({ system, messages, tools, temperature, topP }) => {
    const settings = toJson({
      model: model.modelID,
      stream: true,
      stream_options: extra?.stream === false ? undefined : { include_usage: true },
      temperature,
      top_p: topP,
      ...extra,
      // Written below. An extra `tools` holds the provider's own, such as web search.
      messages: undefined,
      tools: undefined,
    })
    const offered = [...tools.map(encodeTool), ...itemsOf(extra?.tools).map(toJson)]
    const history = rename(messages)
      .map(tools.length > 0 ? encodeWithTools : encodeWithout)
      .filter((json) => json !== "")
    if (system !== "") history.unshift(toJson({ role: "system", content: system }))
    const toolsField = offered.length > 0 ? `,"tools":[${offered.join(",")}]` : ""
    return `${settings.slice(0, -1)}${toolsField},"messages":[${history.join(",")}]}`
  }
}
