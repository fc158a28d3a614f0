/** A tool call as an editor shows it: its kind, the file that it touches, and its diff or output. */
import { isAbsolute, resolve } from "node:path"
import type { ToolCall, ToolCallContent, ToolCallStatus, ToolKind } from "@agentclientprotocol/sdk"
import { isObject, isString } from "effect/Predicate"
import type * as P from "keelson/protocol"
import { toContentBlock } from "./content.js"
import { textBefore } from "./text-before.js"

const kinds = new Map<string, ToolKind>([
  ["read", "read"],
  ["write", "edit"],
  ["edit", "edit"],
  ["glob", "search"],
  ["grep", "search"],
  ["bash", "execute"],
  ["webfetch", "fetch"],
  ["todowrite", "think"],
  ["task", "think"],
])

const statuses: Record<P.ToolState["status"], ToolCallStatus> = {
  pending: "pending",
  running: "in_progress",
  completed: "completed",
  error: "failed",
}

/** The arguments that say best what a call does, in order of preference. */
const subjects = ["command", "pattern", "filePath", "path", "url", "description"]

const pathOf = ({ state }: P.ToolPart, directory: string | undefined): string | undefined => {
  const path = [state.input.filePath, state.input.path].find(isString)
  // Only the tool knows where such a path leads.
  if (path !== undefined && /^(~|\$\{?HOME|file:)/.test(path)) {
    const seen = state.status === "completed" ? state.metadata.seen : undefined
    return isObject(seen) && isString(seen.file) ? seen.file : undefined
  }
  if (path === undefined || isAbsolute(path)) return path
  return directory === undefined ? undefined : resolve(directory, path)
}

export const textContent = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } })

/** `change` is the metadata that describes it, of a result or a permission request. Until then a write may be of either kind. */
const diffOf = (
  { tool, state: { input } }: P.ToolPart,
  path: string | undefined,
  change: P.Metadata | undefined,
): Array<ToolCallContent> => {
  const newText = [input.newString, input.content].find(isString)
  if (kinds.get(tool) !== "edit" || path === undefined || newText === undefined) return []
  if (isString(input.oldString)) return [{ type: "diff", path, oldText: input.oldString, newText }]
  if (change === undefined || change.diffOmitted === true) return []
  const { diff, filediff } = change
  const overwrites = isString(diff) && isObject(filediff) && filediff.status !== "added"
  return [{ type: "diff", path, oldText: overwrites ? textBefore(newText, diff) : null, newText }]
}

const contentOf = (part: P.ToolPart, path: string | undefined, proposed?: P.Metadata): Array<ToolCallContent> => {
  const { state } = part
  if (state.status === "error") return [textContent(state.error)]
  if (state.status !== "completed") return diffOf(part, path, proposed)
  const files = (state.attachments ?? []).map((file): ToolCallContent => ({
    type: "content",
    content: toContentBlock(file),
  }))
  return [...diffOf(part, path, state.metadata), textContent(state.output), ...files]
}

export const toToolCall = (part: P.ToolPart, directory: string | undefined, proposed?: P.Metadata): ToolCall => {
  const { input, status } = part.state
  const subject = subjects.map((key) => input[key]).find(isString)
  const path = pathOf(part, directory)
  return {
    // Providers reuse their call ids, and ACP needs one that is unique in the session.
    toolCallId: part.id,
    title: subject === undefined ? part.tool : `${part.tool} ${subject}`,
    kind: kinds.get(part.tool) ?? "other",
    status: statuses[status],
    rawInput: input,
    locations: path === undefined ? [] : [{ path }],
    content: contentOf(part, path, proposed),
  }
}
