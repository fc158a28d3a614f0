/** Turns a call's result into text and attachments, so that the model gets each thing once and no base64 as text. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { ToolError, ToolResult } from "keelson/engine"
import type { Attachment } from "keelson/protocol"
import { refusal } from "../define.js"
import { imageType, isBinary } from "../files/content.js"
import type { CallResult } from "./client.js"

const maxAttachmentBytes = 5 * 1024 * 1024
/** Shorter base64 could stand in a text by chance. */
const leastEncodedLength = 32
const dataPrefix = /^data:[\w.+/-]*;base64,/
const textual = /^text\/|[/+](json|xml|yaml)\b/

const parseJson = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Unknown))
const textOr = (value: unknown, otherwise: string) => (typeof value === "string" ? value : otherwise)

/** The bytes decide the type: a provider refuses the whole request over one mislabelled image. */
const attachableType = (start: Buffer) =>
  imageType(start) ?? (start.toString("latin1", 0, 5) === "%PDF-" ? "application/pdf" : undefined)

const isEncodedFile = (text: string) => {
  const data = text.replace(dataPrefix, "")
  if (data.length < leastEncodedLength || /[^\w+/=\r\n-]/.test(data)) return false
  return data !== text || attachableType(Buffer.from(data.slice(0, leastEncodedLength), "base64")) !== undefined
}

/** Collects a result's binary data, and gives the words that stand for each piece. */
const makeFiles = (canAttach: boolean) => {
  const notes = new Map<string, string>()
  const attachments: Array<Attachment> = []
  const add = (encoded: string, label: string, declared = label): string => {
    const data = encoded.replace(dataPrefix, "")
    const known = notes.get(data)
    if (known !== undefined) return known
    const bytes = Buffer.from(data, "base64")
    const mime = attachableType(bytes)
    const attached = mime !== undefined && canAttach && bytes.length <= maxAttachmentBytes
    const limit = bytes.length > maxAttachmentBytes ? ` The limit is ${maxAttachmentBytes}.` : ""
    const note = attached ? `(${label} is attached.)` : `(${label}, ${bytes.length} bytes, cannot be shown.${limit})`
    if (!mime && textual.test(declared) && !isBinary(bytes)) {
      notes.set(data, `(${label}, as above.)`)
      return `${label}:\n${bytes.toString()}`
    }
    if (attached) attachments.push({ mime, url: `data:${mime};base64,${bytes.toString("base64")}` })
    notes.set(data, note)
    return note
  }
  /** Takes out the copies of what has been collected. */
  const scrub = (text: string) =>
    [...notes].reduce(
      (rest, [data, note]) => (data.length < leastEncodedLength ? rest : rest.replaceAll(data, () => note)),
      text,
    )
  return { add, scrub, attachments }
}
type Files = ReturnType<typeof makeFiles>

const textOf = (block: unknown, files: Files): string => {
  if (!Predicate.isObject(block)) return textOr(block, JSON.stringify(block))
  const { type, text, data, blob, mimeType, uri, name, description, resource } = block
  if (Predicate.isObject(resource)) return textOf(resource, files)
  if (typeof text === "string") {
    if (dataPrefix.test(text) && isEncodedFile(text)) return files.add(text, "A file")
    return typeof uri === "string" ? `${uri}:\n${text}` : text
  }
  const encoded = data ?? blob
  const declared = textOr(mimeType, "A file")
  if (typeof encoded === "string") return files.add(encoded, textOr(uri, declared), declared)
  if (type === "resource_link" && typeof uri === "string")
    return `${textOr(name, "Link")}: ${uri}${typeof description === "string" ? `\n${description}` : ""}`
  return JSON.stringify(block)
}

const leavesOf = (value: unknown): ReadonlyArray<string> => {
  if (typeof value === "object") return value === null ? [] : Object.values(value).flatMap(leavesOf)
  return value === undefined ? [] : [textOr(value, JSON.stringify(value))]
}
const wordsOf = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []

/** Text beside structured content is meant to say the same, but some servers put only a summary there. */
const isSaid = (values: ReadonlyArray<string>, blocks: ReadonlyArray<unknown>) => {
  const texts = leavesOf(blocks)
  const whole = new Set([...texts, ...texts.flatMap((text) => leavesOf(Option.getOrUndefined(parseJson(text))))])
  const rest = values.filter((value) => !whole.has(value))
  if (rest.length === 0) return true
  const words = new Set(texts.flatMap(wordsOf))
  return rest.every((value) => wordsOf(value).every((word) => words.has(word)))
}

export const resultOf = ({ content, structuredContent, isError }: CallResult): Effect.Effect<ToolResult, ToolError> => {
  const files = makeFiles(!isError)
  const blocks = [content].flat().filter(Predicate.isNotNullish)
  const texts = blocks.map((block) => textOf(block, files)).filter((text) => text !== "")
  if (Predicate.isNotNullish(structuredContent)) {
    const values = leavesOf(structuredContent)
    const shown = JSON.stringify(structuredContent, (_, value: unknown) =>
      typeof value === "string" && isEncodedFile(value) ? files.add(value, "A file") : value,
    )
    if (texts.length === 0 || !isSaid(values, blocks)) texts.push(shown)
  }
  const output = files.scrub(texts.join("\n\n"))
  if (isError) return Effect.fail(refusal(output || "The tool failed, and gave no reason."))
  const { attachments } = files
  return Effect.succeed({ output: output || "(no output)", ...(attachments.length > 0 && { attachments }) })
}
