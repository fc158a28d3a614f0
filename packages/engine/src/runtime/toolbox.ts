/** The tools that a session has: the host's, `task`, and those of its own family. */
import * as Effect from "effect/Effect"
import type { SessionState } from "../machine/state.js"
import type { Tool } from "../ports/tool.js"
import type { Tools } from "../ports/tools.js"

/** The first to have a name keeps it. */
const extended = (tools: ReadonlyArray<Tool>, more: ReadonlyArray<Tool>): ReadonlyArray<Tool> => [
  ...tools,
  ...more.filter(({ name }) => !tools.some((tool) => tool.name === name)),
]

export const makeToolbox = ({ available, ofSession }: Tools["Service"], task: Tool | undefined) => {
  const common = task ? Effect.map(available, (tools) => extended(tools, [task])) : available
  return ({ ancestors, info }: SessionState): Effect.Effect<ReadonlyArray<Tool>> =>
    ofSession
      ? Effect.zipWith(common, Effect.forEach([...ancestors, info.id], ofSession), (tools, own) =>
          own.reduce(extended, tools),
        )
      : common
}
