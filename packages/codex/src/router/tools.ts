/** Offers `edit_file` beside Codex's own way to patch, in either of its tool layouts. */
import { type Fields, isFields, listOf, objectsOf } from "./json.js"

const editFile = {
  type: "function",
  name: "edit_file",
  description:
    "Replace text in a file, or create a file. old_text must match exactly once, white space and line endings " +
    "included. An empty old_text creates a new file that holds new_text. The file must end with a newline.",
  strict: true,
  parameters: {
    type: "object",
    properties: {
      path: { type: "string", description: "Absolute, or relative to the working directory." },
      old_text: { type: "string", description: "The text to replace, or empty to create the file." },
      new_text: { type: "string", description: "The text to put in its place." },
    },
    required: ["path", "old_text", "new_text"],
    additionalProperties: false,
  },
}

/** Gives the name and input of the custom tool call that applies a patch. */
export type Layout = (patch: string) => { readonly name: string; readonly input: string }

const layouts: ReadonlyArray<{ readonly when: (tool: Fields) => boolean; readonly layout: Layout }> = [
  { when: ({ name }) => name === "apply_patch", layout: (patch) => ({ name: "apply_patch", input: patch }) },
  {
    when: ({ name, description }) => name === "exec" && String(description).includes("apply_patch"),
    // Here a patch that succeeds returns an empty object, and one that fails throws.
    layout: (patch) => ({
      name: "exec",
      input: `await tools.apply_patch(${JSON.stringify(patch)});\ntext("Edit applied.");`,
    }),
  },
]

const isDefaultNamespace = (value: Fields) => value.type === "namespace" && value.name === "functions"

/** The request itself, its `additional_tools` items and their default namespaces can each hold tools. */
const holdersOf = (body: Fields) =>
  [body, ...objectsOf(body.input).filter(({ type }) => type === "additional_tools")].flatMap((holder) => [
    holder,
    ...objectsOf(holder.tools).filter(isDefaultNamespace),
  ])

const addTo = (target: Fields, holder: Fields): Fields => {
  if (holder === target) return { ...holder, tools: [...listOf(holder.tools), editFile] }
  const within = (key: string) =>
    Array.isArray(holder[key])
      ? { [key]: listOf(holder[key]).map((it) => (isFields(it) ? addTo(target, it) : it)) }
      : {}
  return { ...holder, ...within("tools"), ...within("input") }
}

/** Undefined if Codex cannot patch in this request, or already has a tool of that name. */
export const offerEditFile = (body: Fields): { readonly body: Fields; readonly layout: Layout } | undefined => {
  const declared = holdersOf(body).flatMap((holder) => objectsOf(holder.tools).map((tool) => ({ holder, tool })))
  if (declared.some(({ tool }) => tool.name === editFile.name)) return undefined
  for (const { when, layout } of layouts) {
    const found = declared.find(({ tool }) => tool.type === "custom" && when(tool))
    if (found) return { body: addTo(found.holder, body), layout }
  }
  return undefined
}

export const isEditCall = (item: unknown): item is Fields =>
  isFields(item) &&
  item.type === "function_call" &&
  item.name === editFile.name &&
  (item.namespace ?? "functions") === "functions"
