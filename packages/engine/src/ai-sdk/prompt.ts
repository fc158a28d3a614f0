/** A history in the AI SDK's form. */
import type * as Sdk from "@ai-sdk/provider"
import * as Base64 from "effect/encoding/Base64"
import * as Result from "effect/Result"
import type { Attachment, Metadata, ModelRef } from "keelson/protocol"
import { isText, type ModelMessage, type ModelRequest, sameModel, type UserContent } from "../domain/model.js"
import { portableName } from "../domain/tool-names.js"

export type AssistantPart = Extract<Sdk.LanguageModelV4Message, { role: "assistant" }>["content"][number]

/** What is stored with a part, under names that no other adapter reads. */
export type Kept = {
  readonly aiSdk?: Sdk.SharedV4ProviderMetadata
  /** A part that only the provider understands, such as a call that it ran itself. */
  readonly aiSdkPart?: AssistantPart
}

const fileData = (url: string): Sdk.SharedV4FileDataData | Sdk.SharedV4FileDataUrl => {
  if (!url.startsWith("data:")) return { type: "url", url: new URL(url) }
  const comma = url.indexOf(",")
  const data = url.slice(comma + 1)
  if (url.slice(0, comma).endsWith(";base64")) return { type: "data", data }
  const bytes = data
    .split(/%([\da-f]{2})/i)
    .flatMap((piece, index) => (index % 2 ? [parseInt(piece, 16)] : [...new TextEncoder().encode(piece)]))
  return { type: "data", data: Uint8Array.from(bytes) }
}

/** Nine letters and digits suit every provider, and a place in the history makes them unique. */
const portableID = (message: number, part: number): string =>
  `c${message.toString(36).padStart(5, "0")}${part.toString(36).padStart(3, "0")}`

/** Each message is converted once, for as long as it keeps its place. */
export const makePrompt = (self: ModelRef, version: string, takesUrl: (file: Attachment) => boolean) => {
  const filePart = (file: Attachment): Sdk.LanguageModelV4FilePart | Sdk.LanguageModelV4TextPart => {
    const { url, mime: mediaType, filename } = file
    if (!url.startsWith("data:") && !(URL.canParse(url) && takesUrl(file)))
      return { type: "text", text: `[The attachment ${filename ?? mediaType} is a link that you cannot open: ${url}]` }
    const data = fileData(url)
    // Few packages take text as a file, and all take it as text.
    if (data.type === "data" && isText.test(mediaType)) {
      const bytes = typeof data.data === "string" ? Result.getOrUndefined(Base64.decode(data.data)) : data.data
      if (bytes) return { type: "text", text: `Attached ${filename ?? "file"}:\n${new TextDecoder().decode(bytes)}` }
    }
    // Before v4, the bytes or the URL stood bare.
    const bare: unknown = data.type === "url" ? data.url : data.data
    const inVersion = version === "v4" ? data : (bare as typeof data)
    return { type: "file", mediaType, data: inVersion, ...(filename && { filename }) }
  }
  const userPart = (part: UserContent) => (part.type === "text" ? { type: part.type, text: part.text } : filePart(part))

  const convert = (message: ModelMessage, place: number): Sdk.LanguageModelV4Prompt => {
    if (message.role === "user") return [{ role: "user", content: message.content.map(userPart) }]
    // A signature is valid only for the model that made it.
    const own = sameModel(message.model, self)
    const keptIn = (metadata: Metadata | undefined) => ((own && metadata) || {}) as Kept
    const content: Array<AssistantPart> = []
    const results: Array<Sdk.LanguageModelV4ToolResultPart> = []
    const files: Array<UserContent> = []
    for (const [index, part] of message.content.entries()) {
      const { aiSdk, aiSdkPart } = keptIn(part.metadata)
      const signed = aiSdk && { providerOptions: aiSdk }
      if (aiSdkPart) content.push(aiSdkPart)
      else if (part.type === "tool") {
        const toolName = portableName(part.name)
        const call = { toolCallId: own ? part.callID : portableID(place, index), toolName, ...signed }
        content.push({ type: "tool-call", ...call, input: part.input })
        const output = { type: part.isError ? "error-text" : "text", value: part.output } as const
        results.push({ type: "tool-result", ...call, output })
        if (part.attachments?.length) files.push({ type: "text", text: `Files from the call to ${toolName}:` })
        for (const file of part.attachments ?? []) files.push({ ...file, type: "file" })
      } else if (part.type === "text" ? part.text !== "" : own && (signed || part.text !== "")) {
        content.push({ type: part.type, text: part.text, ...signed })
      }
    }
    const prompt: Sdk.LanguageModelV4Prompt = content.length > 0 ? [{ role: "assistant", content }] : []
    if (results.length > 0) prompt.push({ role: "tool", content: results })
    // Many providers would send a file inside a result as JSON text, but all take one from the user.
    if (files.length > 0) prompt.push({ role: "user", content: files.map(userPart) })
    return prompt
  }

  const converted = new WeakMap<ModelMessage, { readonly place: number; readonly as: Sdk.LanguageModelV4Prompt }>()
  return ({ system, messages }: ModelRequest): Sdk.LanguageModelV4Prompt => {
    const prompt: Sdk.LanguageModelV4Prompt = system === "" ? [] : [{ role: "system", content: system }]
    messages.forEach((message, place) => {
      let known = converted.get(message)
      if (known?.place !== place) converted.set(message, (known = { place, as: convert(message, place) }))
      prompt.push(...known.as)
    })
    return prompt
  }
}
