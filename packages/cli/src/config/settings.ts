/** Turns a document into checked settings, and merges the settings of several. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import type { PermissionAction as Action, PermissionRule } from "keelson/protocol"
import { expandHome } from "./discover.js"
import { type Document, type Env, fieldError, type FieldPath } from "./document.js"
import { type Access, type AgentConfig, ConfigFile } from "./schema.js"
import { substitute } from "./substitute.js"
import { plainSpaces } from "./text.js"

type WithRules<A> = Omit<A, keyof Access> & { readonly permission?: ReadonlyArray<PermissionRule> }

export type AgentSettings = WithRules<AgentConfig>
export type Settings = Omit<WithRules<ConfigFile>, "agent"> & {
  readonly agent?: Readonly<Record<string, AgentSettings>>
}

/** The model that keelson calls for an agent. An outside agent's `model` is its own affair. */
export const providerModelOf = (agent: AgentSettings | undefined): string | undefined =>
  agent?.backend ? undefined : agent?.model

/** One permission covers every tool that changes files. */
const editingTools = new Set(["write", "patch", "multiedit", "apply_patch"])

/** In the order of the text, which an object does not keep for repeated or numeric keys. */
const entriesAt = <A>(document: Document, path: FieldPath, record: Readonly<Record<string, A>>) =>
  Object.entries(record)
    .map((entry) => ({ entry, line: 0, column: 0, ...document.locate([...path, entry[0]]) }))
    .toSorted((a, b) => a.line - b.line || a.column - b.column)
    .map(({ entry }) => entry)

const orEverything = <A>(value: Action | Readonly<Record<string, A>>): Readonly<Record<string, A | Action>> =>
  typeof value === "string" ? { "*": value } : value

const rulesOf = (document: Document, env: Env, path: FieldPath, access: Access): ReadonlyArray<PermissionRule> => [
  ...entriesAt(document, [...path, "tools"], access.tools ?? {}).map(([tool, enabled]): PermissionRule => ({
    permission: editingTools.has(tool) ? "edit" : tool,
    pattern: "*",
    action: enabled ? "allow" : "deny",
  })),
  ...entriesAt(document, [...path, "permission"], orEverything(access.permission ?? {})).flatMap(
    ([permission, patterns]) =>
      entriesAt(document, [...path, "permission", permission], orEverything(patterns)).map(([pattern, action]) => ({
        permission,
        pattern: expandHome(plainSpaces(pattern), env),
        action,
      })),
  ),
]

/** `null`, which YAML also gives for a key with nothing after it, means "not set". */
const withoutNulls = (value: unknown): unknown =>
  Predicate.isObject(value)
    ? Object.fromEntries(
        Object.entries(value).flatMap(([key, child]) => (child === null ? [] : [[key, withoutNulls(child)]])),
      )
    : value

/** Of a union's complaints, the deepest is about the branch that the writer meant. */
const explain = (document: Document, issue: SchemaIssue.Issue) => {
  const { issues } = SchemaIssue.makeFormatterStandardSchemaV1()(issue)
  const [deepest] = issues.toSorted((a, b) => (b.path?.length ?? 0) - (a.path?.length ?? 0))
  const path = (deepest?.path ?? []).filter((step) => typeof step === "string" || typeof step === "number")
  return fieldError([document], path, deepest?.message.replace(/^Expected/, "expected") ?? "invalid")
}

/** A Markdown agent is prose, so its references are left as they are. */
export const settingsOf = Effect.fnUntraced(function* (document: Document, env: Env, references: "fill" | "keep") {
  const used = Object.entries(document.value).filter(([key]) => Object.hasOwn(ConfigFile.fields, key))
  const written = withoutNulls(Object.fromEntries(used))
  const filled = references === "fill" ? yield* substitute(document, env, written) : written
  const file = yield* Schema.decodeUnknownEffect(ConfigFile)(filled).pipe(
    Effect.mapError(({ issue }) => explain(document, issue)),
  )
  const agents = Object.entries(file.agent ?? {}).map(([name, { maxSteps, ...agent }]): [string, AgentSettings] => [
    name,
    { ...(maxSteps && { steps: maxSteps }), ...agent, permission: rulesOf(document, env, ["agent", name], agent) },
  ])
  const settings: Settings = {
    ...file,
    agent: Object.fromEntries(agents),
    permission: rulesOf(document, env, [], file),
  }
  return settings
})

/** Lists that add up across files. Any other list is replaced by the nearer one. */
const additive = new Set(["permission", "instructions", "allowedOrigins", "allowedHosts", "cors"])

const mergeField = (key: string, far: unknown, near: unknown): unknown => {
  if (Array.isArray(far) && Array.isArray(near)) return additive.has(key) ? [...far, ...near] : near
  return Predicate.isObject(far) && Predicate.isObject(near) ? merge(far, near) : near
}

/** The nearer settings win, field by field. */
export const merge = <A extends object>(far: A, near: A): A => {
  const before = new Map(Object.entries(far))
  const merged = Object.entries(near).map(([key, value]) => [key, mergeField(key, before.get(key), value)])
  return { ...far, ...Object.fromEntries(merged) }
}
