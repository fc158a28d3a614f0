/** A turn's content as the blocks that an agent says it takes. */
import type { ContentBlock, PromptCapabilities } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type { UserContent } from "keelson/engine"
import type { Attachment, Failure } from "keelson/protocol"
import { unusable } from "./failures.js"

const attach = Effect.fnUntraced(function* (
  { mime: mimeType, url, filename: name = mimeType }: Attachment,
  takes: PromptCapabilities,
): Effect.fn.Return<ContentBlock, Failure> {
  if (!url.startsWith("data:")) return { type: "resource_link", uri: url, name, mimeType }
  const bytes = yield* Effect.tryPromise({
    try: async () => Buffer.from(await (await fetch(url)).arrayBuffer()),
    catch: () => unusable("prompt", `The attachment ${name} cannot be decoded.`),
  })
  if (mimeType.startsWith("text/")) return { type: "text", text: `[Attached: ${name}]\n${bytes.toString()}` }
  const data = bytes.toString("base64")
  if (mimeType.startsWith("image/") && takes.image) return { type: "image", mimeType, data }
  if (mimeType.startsWith("audio/") && takes.audio) return { type: "audio", mimeType, data }
  const uri = `attachment:${encodeURIComponent(name)}`
  if (takes.embeddedContext) return { type: "resource", resource: { uri, mimeType, blob: data } }
  return { type: "text", text: `[Attached: ${name}. It was left out, because this agent does not take ${mimeType}.]` }
})

export const promptBlocks = (content: ReadonlyArray<UserContent>, takes: PromptCapabilities = {}) =>
  Effect.forEach(content, (part) =>
    part.type === "text" ? Effect.succeed<ContentBlock>({ type: "text", text: part.text }) : attach(part, takes),
  )
