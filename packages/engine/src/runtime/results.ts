/** What a tool or an outside agent gives back, made fit to store: bounded, plain JSON, and with no secret in it. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import type { Metadata } from "keelson/protocol"
import { clip, deeperThan } from "../json.js"
import type { CallResult } from "../machine/events.js"
import type { ToolResult } from "../ports/tool.js"
import type { Services } from "./services.js"

export const storable = ({ secrets, host }: Services, metadata: Metadata): Metadata => {
  if (deeperThan(metadata, host.limits.jsonDepth)) return {}
  const hidden = (_key: string, value: unknown) => (typeof value === "string" ? secrets.hide(value) : value)
  const copy = Result.try((): unknown => JSON.parse(JSON.stringify(metadata, hidden)))
  return Result.isSuccess(copy) && Predicate.isObject(copy.success) ? copy.success : {}
}

export const shown = ({ secrets, host }: Services, text: string): string =>
  clip(secrets.hide(text), host.limits.toolOutputBytes)

export const completed = (services: Services, { output, title, metadata, attachments }: ToolResult): CallResult => {
  const { requestBytes } = services.host.limits
  const tooLarge = attachments && attachments.reduce((size, { url }) => size + url.length, 0) > requestBytes
  const note = tooLarge ? `\n[Its attachments were left out: they are over ${requestBytes} bytes.]` : ""
  return {
    _tag: "Completed",
    output: shown(services, output + note),
    title: title && shown(services, title),
    metadata: metadata && storable(services, metadata),
    attachments: tooLarge ? undefined : attachments,
  }
}

export const errored = (services: Services, error: string): CallResult => ({
  _tag: "Errored",
  error: shown(services, error),
})
