/** The permission rules of a session that is cut loose from those above it. */
import type { PermissionRule } from "keelson/protocol"
import type { Authority } from "../../domain/rules.js"

type Rules = ReadonlyArray<PermissionRule>

const saying = (action: PermissionRule["action"], rules: Rules) => rules.filter((rule) => rule.action === action)

/**
 * Across levels the strictest answer wins, but within one list the last match does. So what the ancestors restrict goes
 * last, and their exceptions stay behind: the result may be stricter than the original, and is never looser.
 */
export const withInherited = (own: Rules | undefined, { levels }: Authority): Rules | undefined => {
  const above = levels.slice(0, -1).flat()
  const asks = saying("ask", above)
  // An inherited `ask` must not soften one of the session's own denials.
  const inherited = [...asks, ...saying("deny", asks.length > 0 ? levels.flat() : above)]
  return inherited.length === 0 ? own : [...(own ?? []), ...inherited]
}
