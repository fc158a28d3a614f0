/** One tool of an MCP server, and its results, in the engine's terms. */
import type * as McpSchema from "effect/ai/McpSchema"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Tool, type ToolResult } from "keelson/engine"
import type { Attachment } from "keelson/protocol"
import { refusal } from "../define.js"
import { imageType } from "../files/content.js"
import type { Link } from "./link.js"

const maxImageBytes = 5 * 1024 * 1024

interface Piece {
  readonly text: string
  readonly attachment?: Attachment
}

/** The bytes decide the type: a provider refuses the whole request over one mislabelled image. */
const binary = (data: Uint8Array, label: string): Piece => {
  const bytes = Buffer.from(data)
  const mime = bytes.length > maxImageBytes ? undefined : imageType(bytes)
  if (!mime) return { text: `(${label}, ${bytes.length} bytes, cannot be shown.)` }
  return {
    text: `(${label} is attached.)`,
    attachment: { mime, url: `data:${mime};base64,${bytes.toString("base64")}` },
  }
}

const pieceOf = (block: McpSchema.CallToolResult["content"][number]): Piece => {
  switch (block.type) {
    case "text":
      return { text: block.text }
    case "image":
    case "audio":
      return binary(block.data, block.mimeType)
    case "resource_link":
      return { text: `${block.name}: ${block.uri}` }
    case "resource": {
      const { resource } = block
      return "text" in resource ? { text: `${resource.uri}:\n${resource.text}` } : binary(resource.blob, resource.uri)
    }
  }
}

const resultOf = ({ content, structuredContent, isError }: McpSchema.CallToolResult) => {
  const pieces = content.map(pieceOf)
  // A server that sends text beside structured content is meant to say the same in both.
  if (structuredContent !== undefined && !content.some((block) => block.type === "text" && block.text !== ""))
    pieces.push({ text: JSON.stringify(structuredContent) })
  const output = pieces.map(({ text }) => text).join("\n\n")
  if (isError) return Effect.fail(refusal(output || "The tool failed, and gave no reason."))
  const attachments = pieces.flatMap(({ attachment }) => attachment ?? [])
  return Effect.succeed<ToolResult>({ output: output || "(no output)", ...(attachments.length > 0 && { attachments }) })
}

/** The server checks the arguments. Its hints are not trusted, so no call is repeated or run in parallel. */
export const toolOf = (name: string, descriptor: McpSchema.Tool, link: Link): Tool =>
  Tool.make({
    name,
    description: descriptor.description ?? descriptor.title ?? descriptor.name,
    input: Schema.Record(Schema.String, Schema.Json),
    parameters: { properties: {}, ...descriptor.inputSchema },
    access: (input) => Effect.succeed([{ permission: name, patterns: ["*"], always: ["*"], metadata: { input } }]),
    run: (input) => Effect.flatMap(link.call(descriptor, input), resultOf),
  })
