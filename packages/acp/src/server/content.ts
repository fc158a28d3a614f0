/** ACP's content blocks as the parts of a prompt, and stored files as content blocks. */
import type { ContentBlock, EmbeddedResource } from "@agentclientprotocol/sdk"
import type * as P from "keelson/protocol"

const file = (mime: string, base64: string, filename?: string): P.PromptPart => ({
  type: "file",
  mime,
  url: `data:${mime};base64,${base64}`,
  filename,
})

/** Embedded text goes as a file, so that its words are never taken for the person's own, such as "stop". */
const embedded = ({ resource }: EmbeddedResource): P.PromptPart =>
  "text" in resource
    ? file("text/plain", Buffer.from(resource.text).toString("base64"), resource.uri)
    : file(resource.mimeType ?? "application/octet-stream", resource.blob, resource.uri)

export const toPromptPart = (block: ContentBlock): P.PromptPart => {
  if (block.type === "text") return { type: "text", text: block.text }
  if (block.type === "resource") return embedded(block)
  if (block.type !== "resource_link") return file(block.mimeType, block.data)
  return block.uri.startsWith("file:")
    ? { type: "file", mime: block.mimeType ?? "text/plain", url: block.uri, filename: block.name }
    : { type: "text", text: `[${block.name}](${block.uri})` }
}

export const toContentBlock = ({ mime: mimeType, url, filename }: P.Attachment): ContentBlock => {
  const header = /^data:[^,]*;base64,/.exec(url)?.[0]
  if (header === undefined) return { type: "resource_link", uri: url, name: filename ?? url, mimeType }
  const data = url.slice(header.length)
  if (mimeType.startsWith("image/")) return { type: "image", mimeType, data }
  const body = mimeType.startsWith("text/") ? { text: Buffer.from(data, "base64").toString() } : { blob: data }
  return { type: "resource", resource: { uri: filename ?? "attachment", mimeType, ...body } }
}
