/** Writes the parts of a message as Anthropic's content blocks. A part that would be refused gives none. */
import type { AssistantContent, ToolExchange, UserContent } from "keelson/engine"
import { portableName } from "#internal/engine"
import type { Attachment } from "keelson/protocol"
import { toSendable } from "../attachments.js"
import { type Fields, stringOf } from "../json.js"

type Blocks = ReadonlyArray<Fields>

/** In characters of base64. */
const largestImage = 5 * 1024 * 1024

/** How each format begins in base64. An image whose stated type is not its real one is refused. */
const imageTypes = [
  ["iVBORw0KGg", "image/png"],
  ["/9j/", "image/jpeg"],
  ["R0lGOD", "image/gif"],
  ["UklGR", "image/webp"],
] as const

const textBlocks = (text: string): Blocks => (text.trim() === "" ? [] : [{ type: "text", text }])

const base64In = (url: string): string => url.slice(/^data:[^,]*;base64,/i.exec(url)?.[0].length ?? url.length)

const imageSource = (url: string): Fields | undefined => {
  if (/^https:\/\//i.test(url)) return { type: "url", url }
  const data = base64In(url)
  const type = imageTypes.find(([start]) => data.startsWith(start))?.[1]
  return type && data.length <= largestImage ? { type: "base64", media_type: type, data } : undefined
}

const pdfSource = (url: string): Fields | undefined => {
  const data = base64In(url)
  return data === "" ? undefined : { type: "base64", media_type: "application/pdf", data }
}

const fileBlocks = (attachment: Attachment): Blocks => {
  const file = toSendable(attachment)
  if (file.kind === "text") return textBlocks(file.text)
  const block =
    file.kind === "image"
      ? { type: "image", source: imageSource(file.url) }
      : { type: "document", source: pdfSource(file.url), title: file.filename || undefined }
  return block.source ? [block] : textBlocks(`An attached file (${attachment.mime}) is too large or cannot be read.`)
}

export const userBlocks = (part: UserContent): Blocks =>
  part.type === "file" ? fileBlocks(part) : textBlocks(part.text)

/** Thinking goes back only to the model that wrote it. Claude demands its signature, and local servers write none. */
export const assistantBlocks = (part: AssistantContent, own: boolean, signs: boolean): Blocks => {
  if (part.type === "tool")
    return [{ type: "tool_use", id: part.callID, name: portableName(part.name), input: part.input }]
  if (part.type === "text") return textBlocks(part.text)
  const data = stringOf(part.metadata?.redactedData)
  const signature = stringOf(part.metadata?.signature)
  if (own && data !== "") return [{ type: "redacted_thinking", data }]
  const isReadBack = signature !== "" || (!signs && part.metadata?.signature === "" && part.text !== "")
  return own && isReadBack ? [{ type: "thinking", thinking: part.text, signature }] : []
}

export const resultBlock = ({ callID, output, isError, attachments = [] }: ToolExchange): Fields => {
  const content = [...textBlocks(output), ...attachments.flatMap(fileBlocks)]
  return {
    type: "tool_result",
    tool_use_id: callID,
    content: content.length > 0 ? content : textBlocks("(no output)"),
    is_error: isError || undefined,
  }
}
