/** Codex reads a catalog of its own shape from `GET /v1/models`. Most endpoints give a plain list. */
import { type Fields, objectsOf } from "./json.js"

const entryOf = (slug: string, priority: number) => ({
  slug,
  display_name: slug,
  priority,
  visibility: "list",
  supported_in_api: true,
  supported_reasoning_levels: [],
  support_verbosity: false,
  experimental_supported_tools: [],
  shell_type: "unified_exec",
  // Without this Codex has no patch tool, and so the model no `edit_file`.
  apply_patch_tool_type: "freeform",
  truncation_policy: { mode: "tokens", limit: 10_000 },
  base_instructions: "You are a coding agent. Use the tools to read and change the user's workspace.",
})

export const withCatalog = (list: Fields): Fields => {
  if (objectsOf(list.models).some(({ slug }) => slug !== undefined)) return list
  const slugs = objectsOf(list.data).flatMap(({ id }) => (typeof id === "string" ? [id] : []))
  return { ...list, models: slugs.map(entryOf) }
}
