/** Names the tools of several servers, and keeps each the same object for as long as its server describes it alike. */
import { createHash } from "node:crypto"
import type * as McpSchema from "effect/ai/McpSchema"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import type { Tool } from "keelson/engine"
import { type Link, keepLinked } from "./link.js"
import type { McpOptions } from "./server.js"
import { toolOf } from "./tool.js"

const maxNameLength = 64
const digestLength = 8
/** A tool of this name would share its rules with something else. */
const reserved = ["external_directory"]

/** The strictest providers take only these characters, and no digit or dash first. */
const freeName = (server: string, tool: string, taken: ReadonlySet<string>): string => {
  const plain = `${server}_${tool}`.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_")
  if (plain.length <= maxNameLength && !taken.has(plain)) return plain
  const digest = createHash("sha256").update(`${server}\0${tool}`).digest("hex").slice(0, digestLength)
  return `${plain.slice(0, maxNameLength - digestLength - 1)}_${digest}`
}

/** A name is never given to another tool, since a person's "always" may be tied to it. */
const shelfFor = (link: Link, taken: Set<string>) => {
  const known = new Map<string, { readonly described: string; readonly tool: Tool }>()
  const adopt = (descriptor: McpSchema.Tool): Tool => {
    const described = JSON.stringify(descriptor)
    const before = known.get(descriptor.name)
    if (before?.described === described) return before.tool
    const tool = toolOf(before?.tool.name ?? freeName(link.name, descriptor.name, taken), descriptor, link)
    taken.add(tool.name)
    known.set(descriptor.name, { described, tool })
    return tool
  }
  let listed: ReadonlyArray<McpSchema.Tool> = []
  let tools: ReadonlyArray<Tool> = []
  return () => {
    if (listed === link.listed()) return tools
    listed = link.listed()
    const distinct = new Map(listed.map((descriptor) => [descriptor.name, descriptor]))
    tools = [...distinct.values()].toSorted((a, b) => (a.name < b.name ? -1 : 1)).map(adopt)
    return tools
  }
}

export const makeCatalog = Effect.fnUntraced(function* (options: McpOptions, fixed: ReadonlyArray<Tool>) {
  const { servers, screen = (text: string) => text } = options
  // Servers end side by side, so that slow ones do not add up.
  const scope = yield* Scope.fork(yield* Effect.scope, "parallel")
  const links = yield* Effect.forEach(Object.entries(servers), ([name, server]) =>
    Scope.provide(keepLinked(name, server, screen), scope),
  )
  const taken = new Set([...reserved, ...fixed.map(({ name }) => name)])
  const shelves = links.map((link) => shelfFor(link, taken))
  const started = Effect.forEach(links, (link) => link.started, { discard: true })
  return { available: Effect.map(started, () => [...fixed, ...shelves.flatMap((shelf) => shelf())]) }
})
