/** Writes a session's messages as a vendor's chat completions accept them, whichever models wrote them. */
import type { AssistantContent, ModelMessage, ModelRequest, ToolExchange } from "keelson/engine"
import type { UserContent } from "keelson/engine"
import { portableName, sameModel } from "#internal/engine"
import type { Attachment, ModelRef } from "keelson/protocol"
import { toSendable } from "../attachments.js"
import { callRenamer } from "../call-ids.js"
import { encodeOnce, type Fields, fieldsOf, itemsOf, joinJson, toJson } from "../json.js"
import type { Dialect } from "./dialect.js"

/** What Google documents for a call that Gemini did not make. */
const noSignature = { google: { thought_signature: "skip_thought_signature_validator" } }
/** Kimi takes an empty string for a missing field. */
const noReasoning = " "

/** What a message's encoding depends on, besides the model. */
interface Layout {
  readonly withTools: boolean
  readonly strictRoles: boolean
  readonly breakpoint: boolean
}

const filePart = (attachment: Attachment, { pdfs }: Dialect): Fields => {
  const file = toSendable(attachment, pdfs !== "none")
  if (file.kind === "text") return { type: "text", text: file.text }
  if (file.kind === "image" || pdfs === "image_url") return { type: "image_url", image_url: { url: file.url } }
  if (pdfs === "document_url") return { type: pdfs, document_url: file.url, document_name: file.filename }
  return { type: "file", file: { filename: file.filename, file_data: file.url } }
}

const userMessage = (content: ReadonlyArray<UserContent>, dialect: Dialect): Fields => {
  const parts = content.map((part) =>
    part.type === "file" ? filePart(part, dialect) : { type: "text", text: part.text },
  )
  // Servers for text-only models take a string and nothing else.
  const onlyText = parts.every((part) => part.type === "text")
  return { role: "user", content: onlyText ? parts.map((part) => part.text).join("\n\n") : parts }
}

const toolCall = (call: ToolExchange, extra_content: unknown): Fields => ({
  id: call.callID,
  type: "function",
  function: { name: portableName(call.name), arguments: toJson(call.input) },
  extra_content,
})

/** Tool messages hold only text, so the files that tools returned follow as a user's message. */
const toolResults = (
  calls: ReadonlyArray<ToolExchange>,
  strictRoles: boolean,
  dialect: Dialect,
): ReadonlyArray<Fields> => {
  const results = calls.map((call) => ({ role: "tool", tool_call_id: call.callID, content: call.output }))
  const files = calls.flatMap((call) =>
    (call.attachments ?? []).flatMap((file): ReadonlyArray<UserContent> => [
      { type: "text", text: `Returned by the tool call ${call.callID}:` },
      { type: "file", ...file },
    ]),
  )
  if (files.length === 0) return results
  const between = strictRoles ? [{ role: "assistant", content: "I will look at the returned files." }] : []
  return [...results, ...between, userMessage(files, dialect)]
}

/** The decoder marks the reasoning that its server wants back. The rest would be refused as an unknown field. */
const reasoningFields = (content: ReadonlyArray<AssistantContent>, demanded: boolean): Fields => {
  const parts = content.flatMap((part) => (part.type === "reasoning" ? [part] : []))
  const details = parts.flatMap((part) => itemsOf(part.metadata?.reasoning_details))
  const wants = (field: string) => parts.some((part) => part.metadata?.field === field)
  const text = parts.map((part) => part.text).join("")
  return {
    reasoning_content: demanded ? text || noReasoning : wants("reasoning_content") ? text : undefined,
    reasoning: wants("reasoning") ? text : undefined,
    reasoning_details: details.length > 0 ? details : undefined,
  }
}

const withBreakpoint = (message: Fields): Fields => {
  const { role, content } = message
  if (role === "assistant" || content === "") return message
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : itemsOf(content)
  return { ...message, content: parts.with(-1, { ...fieldsOf(parts.at(-1)), cache_control: { type: "ephemeral" } }) }
}

export const historyEncoder = (model: ModelRef, dialect: Dialect): ((request: ModelRequest) => string) => {
  const wireMessages = (message: ModelMessage, { withTools, strictRoles }: Layout): ReadonlyArray<Fields> => {
    if (message.role === "user") return [userMessage(message.content, dialect)]
    const own = sameModel(message.model, model)
    const calls = message.content.filter((part) => part.type === "tool")
    const text = message.content.flatMap((part) => (part.type === "text" && part.text.trim() ? [part.text] : []))
    const silent = text.length === 0 && calls.length === 0
    // An empty message is refused, but leaving it out would put two of the user's together.
    if (silent && !strictRoles) return []
    const signature = (call: ToolExchange, index: number) =>
      (own ? call.metadata?.extra_content : undefined) ?? (dialect.signedCalls && index === 0 ? noSignature : undefined)
    const assistant = {
      role: "assistant",
      content: silent ? "(no reply)" : text.join("\n\n") || null,
      ...((withTools || calls.length > 0) && reasoningFields(own ? message.content : [], dialect.demandsReasoning)),
      tool_calls: calls.length > 0 ? calls.map((call, index) => toolCall(call, signature(call, index))) : undefined,
    }
    return [assistant, ...toolResults(calls, strictRoles, dialect)]
  }

  const join = (messages: ReadonlyArray<Fields>, breakpoint: boolean): string =>
    messages
      .map((each, index) => toJson(breakpoint && index === messages.length - 1 ? withBreakpoint(each) : each))
      .join(",")

  const encoders = new Map<string, (message: ModelMessage) => string>()
  const encoderFor = (layout: Layout) => {
    const key = Object.values(layout).join()
    const encoder =
      encoders.get(key) ?? encodeOnce((each: ModelMessage) => join(wireMessages(each, layout), layout.breakpoint))
    encoders.set(key, encoder)
    return encoder
  }
  const rename = callRenamer(dialect.callIDs, (message) => !dialect.checksOwnIDs && sameModel(message.model, model))

  return ({ system, messages, tools, strictRoles = dialect.strictRoles }) => {
    const layout = { withTools: tools.length > 0, strictRoles }
    const encode = encoderFor({ ...layout, breakpoint: false })
    // The newest message writes the cache. One of the two before it ended the last request, and reads it.
    const encodeRecent = encoderFor({ ...layout, breakpoint: dialect.cacheBreakpoints })
    const history = rename(messages).map((message, index) =>
      (index < messages.length - 3 ? encode : encodeRecent)(message),
    )
    if (system !== "") history.unshift(join([{ role: "system", content: system }], dialect.cacheBreakpoints))
    return joinJson(history)
  }
}
