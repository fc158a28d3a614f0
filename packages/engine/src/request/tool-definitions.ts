/** The tools as one model is told of them. */
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type { Mend, Metadata } from "keelson/protocol"
import { clip } from "../domain/json.js"
import type { ToolDefinition } from "../domain/model.js"

const types = ["object", "array", "string", "integer", "number", "boolean"]
const deepest = 4
const schemaBytes = 4_000

const fieldsOf = (value: unknown): Metadata => (Predicate.isObject(value) ? value : {})

/** Only the keywords that every vendor takes. What they cannot say is asked for as a string, which is read as JSON. */
const plain = (schema: unknown, depth: number): Metadata => {
  const { anyOf, oneOf, ...own } = fieldsOf(schema)
  const [choice] = [anyOf, oneOf].flat().filter((option) => option !== undefined && fieldsOf(option).type !== "null")
  const node = { ...fieldsOf(choice), ...own }
  const properties = Record.map(fieldsOf(node.properties), (value) => (depth < deepest ? plain(value, depth + 1) : {}))
  const names = Object.keys(properties)
  const type = depth === 0 ? "object" : types.find((name) => [node.type].flat().includes(name))
  const described = typeof node.description === "string" ? { description: node.description } : {}
  if (type === "array") return { type, items: plain(node.items, depth + 1), ...described }
  if (type !== "object") return { type: type ?? "string", ...described }
  if (depth > 0 && (names.length === 0 || depth >= deepest)) return { type: "string", ...described }
  return { type, properties, required: names.filter((name) => [node.required].flat().includes(name)), ...described }
}

const simplifications = new WeakMap<ToolDefinition, ToolDefinition>()

const simplified = (tool: ToolDefinition): ToolDefinition => {
  const simple = simplifications.get(tool) ?? {
    name: tool.name,
    description: `${tool.description}\nIts arguments in full: ${clip(JSON.stringify(tool.parameters), schemaBytes)}`,
    parameters: plain(tool.parameters, 0),
  }
  simplifications.set(tool, simple)
  return simple
}

export const toolsNamedBy = (mends: ReadonlyArray<Mend>, tag: "SimplifyTools" | "OmitTools"): ReadonlyArray<string> =>
  mends.flatMap((mend) => (mend._tag === tag ? mend.tools : []))

export const fitTools = (
  tools: ReadonlyArray<ToolDefinition>,
  mends: ReadonlyArray<Mend>,
): ReadonlyArray<ToolDefinition> => {
  if (mends.length === 0) return tools
  const [simple, gone] = [toolsNamedBy(mends, "SimplifyTools"), toolsNamedBy(mends, "OmitTools")]
  return tools
    .filter(({ name }) => !gone.includes(name))
    .map((tool) => (simple.includes(tool.name) ? simplified(tool) : tool))
}
