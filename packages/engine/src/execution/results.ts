/** What a tool or an outside agent gives back, as bounded and plain JSON. */
import * as Predicate from "effect/Predicate"
import { Metadata } from "keelson/protocol"
import { CallResult } from "../domain/events/calls.js"
import { deeperThan, toJson } from "../domain/json.js"
import { Limits } from "../domain/limits.js"
import { type ToolResult, toToolResult } from "../domain/tool-result.js"

const bounded = (json: unknown, { jsonDepth, requestBytes }: Limits): Metadata => {
  if (!Predicate.isObject(json) || deeperThan(json, jsonDepth)) return {}
  return JSON.stringify(json).length > requestBytes ? { leftOut: `It is over ${requestBytes} bytes.` } : json
}

export const plainJson = (metadata: Metadata, limits: Limits): Metadata => bounded(toJson(metadata), limits)

/** A tool that was not made by `Tool.make` may give anything. */
export const completed = (result: ToolResult, limits: Limits): CallResult => {
  const { output, title, metadata, attachments } = toToolResult(result)
  const { requestBytes } = limits
  const tooLarge = attachments && attachments.reduce((size, { url }) => size + url.length, 0) > requestBytes
  const note = tooLarge ? `\n[Its attachments were left out: they are over ${requestBytes} bytes.]` : ""
  return {
    _tag: "Completed",
    output: output + note,
    title,
    metadata: metadata && bounded(metadata, limits),
    attachments: tooLarge ? undefined : attachments,
  }
}

export const errored = (error: string): CallResult => ({ _tag: "Errored", error })
