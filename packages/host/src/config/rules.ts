/** Reads each way to write permission rules into one ordered list, and joins the lists of two files. */
import * as Arr from "effect/Array"
import type { PermissionAction, PermissionRule } from "keelson/protocol"
import type { Document, FieldPath } from "./document.js"
import type { Access, Permission, ToolNames } from "./schema.js"

export interface WrittenRule extends PermissionRule {
  /** The tool's name as it is written, in lower case. */
  readonly name: string
  readonly path: FieldPath
}

export const workingTools = ["read", "edit", "bash", "glob", "grep", "webfetch"]
export const builtinPermissions = [...workingTools, "task", "todowrite", "question", "skill", "external_directory"]

/** Editing tools that keelson lacks. Their rules stand for `edit` only where nothing else speaks of it. */
const patchTools = ["patch", "multiedit", "apply_patch"]

const permissionsByName = new Map([
  ...builtinPermissions.map((name) => [name, name] as const),
  ...["write", ...patchTools].map((name) => [name, "edit"] as const),
  ["shell", "bash"],
  ["subagent", "task"],
  ["agent", "task"],
])

/** As an MCP tool is named to the model: `_` for each odd character, and before a leading digit. */
export const asToolName = (name: string): string => name.replace(/[^\w*?-]/g, "_").replace(/^(?=[\d-])/, "_")

const permissionOf = (name: string): string =>
  permissionsByName.get(name.toLowerCase()) ??
  asToolName(name.replace(/^mcp__(.+?)(?:__(.+))?$/, (_, server: string, tool?: string) => `${server}_${tool ?? "*"}`))

const rule = (path: FieldPath, name: string, pattern: string, action: PermissionAction): WrittenRule => ({
  permission: permissionOf(name),
  pattern,
  action,
  name: name.toLowerCase(),
  path,
})

const isToolNames = (tools: Access["tools"]): tools is ToolNames => typeof tools === "string" || Array.isArray(tools)

/** A name may carry a pattern, as in `Bash(git push:*)`. */
const listed = (path: FieldPath, names: ToolNames, action: PermissionAction): ReadonlyArray<WrittenRule> =>
  [
    ...[names]
      .flat()
      .join(",")
      .matchAll(/([^\s,()]+)(?:\(([^)]*)\))?/g),
  ].map(([, name = "", pattern = "*"]) => rule(path, name, pattern.replace(/:\*$/, " *"), action))

/** In the order of the text, which an object does not keep for repeated or numeric keys. */
const entriesAt = <A>(document: Document, path: FieldPath, record: Readonly<Record<string, A>>) =>
  Object.entries(record)
    .map((entry) => ({ entry, line: 0, column: 0, ...document.locate([...path, entry[0]]) }))
    .toSorted((a, b) => a.line - b.line || a.column - b.column)
    .map(({ entry }) => entry)

/** Where a table gives one permission two names, as `write` and `edit`, the one that denies comes last and so holds. */
const reconcile = (rules: ReadonlyArray<WrittenRule>): ReadonlyArray<WrittenRule> => {
  const speaksOfEdit = rules.some(({ name }) => name === "edit" || name === "write")
  const named = rules.map((one) =>
    speaksOfEdit && patchTools.includes(one.name) ? { ...one, permission: one.name } : one,
  )
  const denies = (name: string) => named.some((one) => one.name === name && one.action === "deny")
  const yields = (one: WrittenRule) =>
    !denies(one.name) && named.some((other) => other.permission === one.permission && denies(other.name))
  const firstOf = (one: WrittenRule) => named.findIndex((other) => other.permission === one.permission)
  return named
    .map((one, index) => ({ one, place: yields(one) ? firstOf(one) - 0.5 : index }))
    .toSorted((a, b) => a.place - b.place)
    .map(({ one }) => one)
}

const isRuleList = (written: Permission): written is Extract<Permission, ReadonlyArray<unknown>> =>
  Array.isArray(written)

const fromPermission = (document: Document, path: FieldPath, written: Permission = {}): ReadonlyArray<WrittenRule> => {
  if (typeof written === "string") return [rule(path, "*", "*", written)]
  if (isRuleList(written))
    return written.map(({ action, resource, effect }, index) => rule([...path, index], action, resource, effect))
  return reconcile(
    entriesAt(document, path, written).flatMap(([name, patterns]) =>
      typeof patterns === "string"
        ? [rule([...path, name], name, "*", patterns)]
        : entriesAt(document, [...path, name], patterns).map(([pattern, action]) =>
            rule([...path, name, pattern], name, pattern, action),
          ),
    ),
  )
}

export const rulesOf = (document: Document, path: FieldPath, access: Access): ReadonlyArray<WrittenRule> => {
  const { tools = {}, permission, permissions, disallowedTools = [] } = access
  const switches = isToolNames(tools) ? [] : entriesAt(document, [...path, "tools"], tools)
  return [
    ...reconcile(switches.map(([name, on]) => rule([...path, "tools", name], name, "*", on ? "allow" : "deny"))),
    ...fromPermission(document, [...path, "permission"], permission),
    ...fromPermission(document, [...path, "permissions"], permissions),
    ...listed([...path, "disallowedTools"], disallowedTools, "deny"),
  ]
}

/** If `tools` is a list, the only ones to keep. */
export const keptTools = (path: FieldPath, { tools }: Access): ReadonlyArray<WrittenRule> | undefined =>
  isToolNames(tools) ? listed([...path, "tools"], tools, "allow") : undefined

export const covers = (wide: PermissionRule, narrow: PermissionRule): boolean =>
  ["*", narrow.permission].includes(wide.permission) && ["*", narrow.pattern].includes(wide.pattern)

/** A nearer file lifts a denial by naming it. After a mere `*`, the denial is said again, with its exceptions. */
export const joinRules = (far: ReadonlyArray<PermissionRule> = [], near: ReadonlyArray<PermissionRule> = []) => [
  ...far,
  ...near.flatMap((wide) => {
    if (wide.action === "deny") return [wide]
    const narrower = far.filter((one) => covers(wide, one) && !covers(one, wide))
    const denials = narrower.filter(({ action }) => action === "deny")
    const rest = Arr.dropWhile(narrower, ({ action }) => action !== "deny")
    return [wide, ...rest.filter((one) => denials.some(({ permission }) => permission === one.permission))]
  }),
]
