/** An agent's tool call, which arrives as a series of patches, in the terms of keelson's own tools. */
import type { ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk"
import * as Predicate from "effect/Predicate"
import * as TextDiff from "effect/TextDiff"
import type { BackendCall, BackendCallResult } from "keelson/engine"
import { fieldAt } from "../field-at.js"

export type Call = ToolCallUpdate & {
  /** What codex-acp has streamed from a command. */
  readonly printed?: string
}

const toolNames: Partial<Record<ToolKind, string>> = {
  execute: "bash",
  read: "read",
  edit: "edit",
  delete: "edit",
  move: "edit",
  search: "grep",
  fetch: "webfetch",
}

const maxPrinted = 1_000_000
const maxDiffLength = 100_000

export const patched = (call: Call | undefined, patch: ToolCallUpdate): Call => {
  const given = Object.entries(patch).filter(([, value]) => Predicate.isNotNullish(value))
  const deltas = ["terminal_output_delta", "terminal_output"].map((name) => fieldAt(patch, "_meta", name, "data"))
  const printed = ((call?.printed ?? "") + (deltas.find(Predicate.isString) ?? "")).slice(-maxPrinted)
  return { ...call, ...Object.fromEntries(given), toolCallId: patch.toolCallId, printed }
}

const diffsOf = ({ content }: Call) => (content ?? []).filter((item) => item.type === "diff")

export const pathsOf = (call: Call): ReadonlyArray<string> => {
  const named = ["filePath", "filepath", "file_path", "path"].map((name) => fieldAt(call.rawInput, name))
  const located = [...diffsOf(call), ...(call.locations ?? [])].map(({ path }) => path)
  return [...new Set([...located, ...named.filter(Predicate.isString)])]
}

const quoted = (word: string) => (/^[\w./=:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)

export const commandOf = ({ rawInput }: Call): string | undefined => {
  const command = fieldAt(rawInput, "command") ?? fieldAt(rawInput, "cmd")
  if (!Array.isArray(command)) return Predicate.isString(command) ? command : undefined
  const words = command.map(String)
  const isWrapped = words.length === 3 && /^(\/usr)?(\/bin\/)?(ba|z)?sh -l?c$/.test(words.slice(0, 2).join(" "))
  return isWrapped ? words[2] : words.map(quoted).join(" ")
}

export const describeCall = (call: Call): BackendCall => {
  const { toolCallId, kind, title, rawInput } = call
  const [command, [filePath]] = [commandOf(call), pathsOf(call)]
  const ownName = fieldAt(call, "name")
  return {
    callID: toolCallId,
    name: toolNames[kind ?? "other"] ?? (Predicate.isString(ownName) ? ownName : (kind ?? "other")),
    title: title ?? undefined,
    input: {
      ...(filePath && { filePath }),
      ...(Predicate.isObject(rawInput) ? rawInput : {}),
      ...(command && { command }),
    },
  }
}

export const diffOf = (call: Call): { readonly diff?: string; readonly diffOmitted?: true } => {
  const diff = diffsOf(call)
    .map(({ path, oldText, newText }) => {
      const label = /[\n\r\t]/.test(path) ? JSON.stringify(path) : path
      const edits = TextDiff.lines(oldText ?? "", newText, { maxEdits: 2000 })
      return TextDiff.unified(edits, { fromFile: label, toFile: label })
    })
    .join("")
  if (diff.length > maxDiffLength) return { diff: "", diffOmitted: true }
  return diff === "" ? {} : { diff }
}

const rawText = ({ rawOutput }: Call): string =>
  Predicate.isString(rawOutput) ? rawOutput : rawOutput === undefined ? "" : JSON.stringify(rawOutput)

export const resultOf = (call: Call): BackendCallResult => {
  const texts = (call.content ?? []).flatMap((item) =>
    item.type === "content" && item.content.type === "text" ? [item.content.text] : [],
  )
  const isError = call.status === "failed"
  const output = texts.join("\n") || call.printed || rawText(call) || (isError ? "The call failed." : "")
  return { output, isError, metadata: diffOf(call) }
}
