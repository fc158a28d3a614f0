/** The tools that a session has: the host's, `task`, and those of its own family. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { PermissionRule, Prompt } from "keelson/protocol"
import { matchesRule } from "../domain/patterns.js"
import type { SessionState } from "../domain/state.js"
import type { Tool } from "../domain/tool.js"
import { Tools } from "../ports/tools.js"

/** The first to have a name keeps it. */
const extended = (tools: ReadonlyArray<Tool>, more: ReadonlyArray<Tool>): ReadonlyArray<Tool> => [
  ...tools,
  ...more.filter(({ name }) => !tools.some((tool) => tool.name === name)),
]

/** The tools that a prompt's `tools` leaves. */
export const allowedBy = (switches: Prompt["tools"], tools: ReadonlyArray<Tool>): ReadonlyArray<Tool> => {
  if (!switches) return tools
  const rules = Object.entries(switches).map(([permission, on]): PermissionRule => {
    return { permission, pattern: "*", action: on ? "allow" : "deny" }
  })
  const lastFor = (name: string) => rules.findLast((rule) => matchesRule(rule, name, "*"))
  return tools.filter(({ name, permission = name }) => (lastFor(name) ?? lastFor(permission))?.action !== "deny")
}

const make = Effect.gen(function* () {
  const { available, ofSession, instructions, readFile } = yield* Tools
  const own: Array<Tool> = []
  const common = Effect.map(available, (tools) => extended(tools, own))
  return {
    /** For a tool of the engine's own, which is built on the parts that run tools. */
    add: (tool: Tool): void => void own.push(tool),
    of: ({ ancestors, info }: SessionState): Effect.Effect<ReadonlyArray<Tool>> =>
      ofSession
        ? Effect.zipWith(common, Effect.forEach([...ancestors, info.id], ofSession), (tools, more) =>
            more.reduce(extended, tools),
          )
        : common,
    instructions,
    readFile,
  }
})

export class Toolbox extends Context.Service<Toolbox, Effect.Success<typeof make>>()("keelson/Toolbox") {
  static readonly layer: Layer.Layer<Toolbox, never, Tools> = Layer.effect(Toolbox, make)
}
