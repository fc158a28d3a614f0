/** The tools that a session has: the host's, `task`, and those of its own family. */
import * as Effect from "effect/Effect"
import type { PermissionRule, Prompt } from "keelson/protocol"
import type { SessionState } from "../machine/state.js"
import { matchesRule } from "../permissions/rules.js"
import type { Tool } from "../ports/tool.js"
import type { Tools } from "../ports/tools.js"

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

export const makeToolbox = ({ available, ofSession }: Tools["Service"], task: Tool | undefined) => {
  const common = task ? Effect.map(available, (tools) => extended(tools, [task])) : available
  return ({ ancestors, info }: SessionState): Effect.Effect<ReadonlyArray<Tool>> =>
    ofSession
      ? Effect.zipWith(common, Effect.forEach([...ancestors, info.id], ofSession), (tools, own) =>
          own.reduce(extended, tools),
        )
      : common
}
