/** Matching permission rules. */
import type { PermissionAction, PermissionRule } from "keelson/protocol"

const widthAt = (text: string, index: number): number => ((text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1)

/** Only the latest `*` is ever revisited, so no pattern can make this blow up as a regular expression could. */
const wildcard = (pattern: string, text: string): boolean => {
  let [p, t, star, resume] = [0, 0, -1, 0]
  while (t < text.length) {
    if (pattern[p] === "*") [star, resume] = [p++, t]
    else if (pattern[p] === "?") [p, t] = [p + 1, t + widthAt(text, t)]
    else if (pattern[p] === text[t]) [p, t] = [p + 1, t + 1]
    else if (star === -1) return false
    else [p, t] = [star + 1, (resume += widthAt(text, resume))]
  }
  while (pattern[p] === "*") p++
  return p === pattern.length
}

/** A trailing " *" also matches nothing at all, so that `git status *` covers `git status`. */
export const matches = (pattern: string, text: string): boolean =>
  pattern === "*" ||
  pattern === text ||
  ((pattern.includes("*") || pattern.includes("?")) && wildcard(pattern, text)) ||
  (pattern.endsWith(" *") && wildcard(pattern.slice(0, -2), text))

export const matchesRule = (rule: PermissionRule, permission: string, pattern: string): boolean =>
  matches(rule.permission, permission) && matches(rule.pattern, pattern)

export const actionFor = (
  rules: ReadonlyArray<PermissionRule>,
  permission: string,
  pattern: string,
): PermissionAction => rules.findLast((rule) => matchesRule(rule, permission, pattern))?.action ?? "ask"

/** The action that holds for every pattern of a permission, if there is one. */
export const blanketAction = (
  rules: ReadonlyArray<PermissionRule>,
  permission: string,
): PermissionAction | undefined => {
  let action: PermissionAction | undefined
  for (const rule of rules) {
    if (!matches(rule.permission, permission)) continue
    action = rule.pattern === "*" || rule.action === action ? rule.action : undefined
  }
  return action
}
