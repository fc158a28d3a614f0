/** What a tool or an outside agent gives back, as bounded and plain JSON. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { Metadata } from "keelson/protocol"
import { CallResult } from "../domain/events.js"
import { deeperThan } from "../domain/json.js"
import { Limits } from "../domain/limits.js"
import type { ToolResult } from "../domain/tool.js"

export const plainJson = (metadata: Metadata, { jsonDepth, requestBytes }: Limits): Metadata => {
  if (deeperThan(metadata, jsonDepth)) return {}
  const copy = Result.try((): unknown => {
    const text = JSON.stringify(metadata)
    return text.length > requestBytes ? { leftOut: `It is over ${requestBytes} bytes.` } : JSON.parse(text)
  })
  return Result.isSuccess(copy) && Predicate.isObject(copy.success) ? copy.success : {}
}

export const completed = ({ output, title, metadata, attachments }: ToolResult, limits: Limits): CallResult => {
  const { requestBytes } = limits
  const tooLarge = attachments && attachments.reduce((size, { url }) => size + url.length, 0) > requestBytes
  const note = tooLarge ? `\n[Its attachments were left out: they are over ${requestBytes} bytes.]` : ""
  return {
    _tag: "Completed",
    output: output + note,
    title,
    metadata: metadata && plainJson(metadata, limits),
    attachments: tooLarge ? undefined : attachments,
  }
}

export const errored = (error: string): CallResult => ({ _tag: "Errored", error })
