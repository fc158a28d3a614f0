/**
 * Shows the model its own `edit_file` calls again. Each travels in the id of the item that stands in for it, which
 * Codex stores and sends back, so the router keeps no state.
 */
import { type Fields, isFields, objectsOf, parseFields } from "./json.js"

const marker = "_keelson-edit-"

export const carrying = (standIn: Fields, call: Fields, refusal?: string): Fields => {
  const prefix = standIn.type === "function_call" ? "fc" : "ctc"
  return { ...standIn, id: prefix + marker + Buffer.from(JSON.stringify({ call, refusal })).toString("base64url") }
}

const carriedBy = ({ id }: Fields) => {
  if (typeof id !== "string" || !id.includes(marker)) return undefined
  const carried = parseFields(Buffer.from(id.slice(id.indexOf(marker) + marker.length), "base64url").toString())
  return isFields(carried?.call) ? { call: carried.call, refusal: carried.refusal } : undefined
}

const isOutput = ({ type }: Fields) => type === "function_call_output" || type === "custom_tool_call_output"

const textOf = (output: unknown) =>
  Array.isArray(output)
    ? objectsOf(output)
        .map(({ text }) => text)
        .join("")
    : output

export const restoreHistory = (input: ReadonlyArray<unknown>): ReadonlyArray<unknown> => {
  // Some providers reuse call ids, so an output belongs to the latest call with its id.
  const calls = new Map<unknown, ReturnType<typeof carriedBy>>()
  return input.map((item) => {
    if (!isFields(item) || item.call_id === undefined) return item
    if (!isOutput(item)) {
      const carried = carriedBy(item)
      calls.set(item.call_id, carried)
      return carried?.call ?? item
    }
    const carried = calls.get(item.call_id)
    if (carried === undefined) return item
    return { type: "function_call_output", call_id: item.call_id, output: carried.refusal ?? textOf(item.output) }
  })
}
