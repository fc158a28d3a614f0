/** Names the tools of several servers, and keeps each the same object for as long as its server describes it alike. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { Tool, type Tools } from "keelson/engine"
import { type Link, keepLinked, type Offer } from "./link.js"
import { type Descriptor, readListing } from "./listing.js"
import { resultOf } from "./result.js"
import type { McpOptions } from "./server.js"

const maxNameLength = 64
const digestLength = 8
const maxInstructionsLength = 8000
/** A server with more oddities than this has the rest counted. */
const maxWarnings = 20
/** A tool of this name would share its rules with something else. */
const reserved = ["external_directory"]

/** The strictest providers take only these characters, and no digit or dash first. */
const freeName = (server: string, tool: string, taken: ReadonlySet<string>): string => {
  const plain = `${server}_${tool}`.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_")
  if (plain.length <= maxNameLength && !taken.has(plain)) return plain
  const digest = createHash("sha256").update(`${server}\0${tool}`).digest("hex").slice(0, digestLength)
  return `${plain.slice(0, maxNameLength - digestLength - 1)}_${digest}`
}

/** The server checks the arguments. Its hints only spare a call a hold: none is repeated or run in parallel. */
const toolOf = (name: string, descriptor: Descriptor, link: Link): Tool =>
  Tool.make({
    ...descriptor,
    name,
    input: Schema.Record(Schema.String, Schema.Json),
    access: (input) => Effect.succeed([{ permission: name, patterns: ["*"], always: ["*"], metadata: { input } }]),
    run: (input) => Effect.flatMap(link.call(descriptor.name, input), resultOf),
  })

/** The tags tell the model whose words these are, so the words cannot close them. */
const instructionsOf = (server: string, text: string): string => {
  const kept =
    text.length > maxInstructionsLength ? `${text.slice(0, maxInstructionsLength)}\n[The rest is cut.]` : text
  const inert = kept.toWellFormed().replace(/<(?=\s*\/?\s*mcp_instructions)/gi, "&lt;")
  return `<mcp_instructions server=${JSON.stringify(server)}>\n${inert}\n</mcp_instructions>`
}

/** A name is never given to another tool, since a person's "always" may be tied to it. */
const serverCatalog = (link: Link, taken: Set<string>, screen: (text: string) => string) => {
  const known = new Map<string, { readonly described: string; readonly tool: Tool }>()
  const warned = new Set<string>()
  let offer: Offer | undefined
  let tools: ReadonlyArray<Tool> = []
  let instructions = ""

  const adopt = (descriptor: Descriptor, oddities: Array<string>): Tool => {
    const described = JSON.stringify(descriptor)
    const before = known.get(descriptor.name)
    if (before?.described === described) return before.tool
    const tool = toolOf(before?.tool.name ?? freeName(link.name, descriptor.name, taken), descriptor, link)
    if (!tool.name.endsWith(`_${descriptor.name}`))
      oddities.push(`${JSON.stringify(descriptor.name)} is offered as ${tool.name}.`)
    taken.add(tool.name)
    known.set(descriptor.name, { described, tool })
    return tool
  }

  /** Takes up the server's latest offer, and gives the warnings that are new. */
  const refresh = (): ReadonlyArray<string> => {
    if (offer === link.offer()) return []
    offer = link.offer()
    const { descriptors, oddities } = readListing(offer.tools)
    tools = descriptors.map((descriptor) => adopt(descriptor, oddities))
    const text = screen(offer.instructions).trim()
    instructions = text && instructionsOf(link.name, text)
    const problems = oddities.map((oddity) => `lists an odd tool. ${oddity}`)
    if (problems.length > maxWarnings)
      problems.splice(maxWarnings, Infinity, `lists tools with ${problems.length - maxWarnings} more oddities.`)
    if (text.length > maxInstructionsLength)
      problems.push(`has its instructions cut to ${maxInstructionsLength} characters.`)
    return problems.filter((problem) => !warned.has(problem) && warned.add(problem))
  }

  return {
    tools: Effect.suspend(() => Effect.forEach(refresh(), (problem) => link.warn(problem))).pipe(
      Effect.map(() => tools),
    ),
    instructionsFor: (offered: ReadonlySet<string>) =>
      tools.some(({ name }) => offered.has(name)) ? instructions : "",
  }
}

export const makeCatalog = Effect.fnUntraced(function* (
  options: McpOptions,
  fixed: ReadonlyArray<Tool>,
  adapt = (link: Link) => link,
) {
  const { servers, screen = (text: string) => text } = options
  // Servers end side by side, so that slow ones do not add up.
  const scope = yield* Scope.fork(yield* Effect.scope, "parallel")
  const links = yield* Effect.forEach(Object.entries(servers), ([name, server]) =>
    Scope.provide(keepLinked(name, server, screen), scope),
  )
  const taken = new Set([...reserved, ...fixed.map(({ name }) => name)])
  const catalogs = links.map((link) => serverCatalog(adapt(link), taken, screen))
  const started = Effect.forEach(links, (link) => link.started, { discard: true })
  const listed = Effect.andThen(started, Effect.all(catalogs.map((catalog) => catalog.tools)))
  return {
    available: Effect.map(listed, (tools) => [...fixed, ...tools.flat()]),
    servers: Effect.map(started, () =>
      Object.fromEntries(
        links.map((link) => {
          const error = link.outage()
          return [link.name, { status: error === undefined ? "connected" : "failed", error } as const]
        }),
      ),
    ),
    instructions: (names) =>
      Effect.map(listed, () => {
        const offered = new Set(names)
        return catalogs.flatMap((catalog) => catalog.instructionsFor(offered) || []).join("\n\n")
      }),
  } satisfies Tools["Service"]
})
