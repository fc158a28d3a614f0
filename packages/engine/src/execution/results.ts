/** What a tool or an outside agent gives back, as bounded and plain JSON. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { Metadata } from "keelson/protocol"
import { CallResult } from "../domain/events.js"
import { deeperThan } from "../domain/json.js"
import { Limits } from "../domain/limits.js"
import type { ToolResult } from "../domain/tool.js"

export const plainJson = (metadata: Metadata, { jsonDepth }: Limits): Metadata => {
  if (deeperThan(metadata, jsonDepth)) return {}
  const copy = Result.try((): unknown => JSON.parse(JSON.stringify(metadata)))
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
