/** Turns a document into checked settings, and merges the settings of several. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import type { PermissionRule } from "keelson/protocol"
import { type Document, fieldError, type FieldPath } from "./document.js"
import { patternsOf, type Place } from "./patterns.js"
import { joinRules, keptTools, rulesOf } from "./rules.js"
import { type Access, type AgentConfig, ConfigFile, type McpConfig } from "./schema.js"
import { fillVariables, substitute } from "./substitute.js"
import { holdsDenial, unusedKeys } from "./unused.js"

export interface Rules {
  readonly permission?: ReadonlyArray<PermissionRule>
  /** If set, the permissions of the only tools to offer. */
  readonly only?: ReadonlyArray<string>
}

type WithRules<A> = Omit<A, keyof Access> & Rules

export type AgentSettings = WithRules<AgentConfig>
export type Settings = Omit<WithRules<ConfigFile>, "agent"> & {
  readonly agent?: Readonly<Record<string, AgentSettings>>
}

/** The model that keelson calls for an agent. An outside agent's `model` is its own affair. */
export const providerModelOf = (agent: AgentSettings | undefined): string | undefined =>
  agent?.backend ? undefined : agent?.model

/** An entry that switches on a server which someone else's config describes. */
export const isOnlySwitch = (server: McpConfig = {}): boolean => Object.keys(server).join() === "enabled"

/** Of a union's complaints, the deepest is about the branch that the writer meant. */
export const explain = (document: Document, issue: SchemaIssue.Issue) => {
  const { issues } = SchemaIssue.makeFormatterStandardSchemaV1()(issue)
  const [deepest] = issues.toSorted((a, b) => (b.path?.length ?? 0) - (a.path?.length ?? 0))
  const path = (deepest?.path ?? []).filter((step) => typeof step === "string" || typeof step === "number")
  return fieldError([document], path, deepest?.message.replace(/^Expected/, "expected") ?? "invalid")
}

/** A Markdown agent is prose, so its references are left as they are. */
export const settingsOf = Effect.fnUntraced(function* (document: Document, place: Place, references: "fill" | "keep") {
  const known = Object.fromEntries(
    Object.entries(document.value).filter(([key]) => Object.hasOwn(ConfigFile.fields, key)),
  )
  const filled = references === "fill" ? yield* substitute(document, place.env, known) : known
  const file = yield* Schema.decodeUnknownEffect(ConfigFile)(filled).pipe(
    Effect.mapError(({ issue }) => explain(document, issue)),
  )
  const unused = unusedKeys(document.value, file)
  const denial = unused.find(holdsDenial)
  if (denial) {
    const problem = 'keelson cannot honour the denial under this key; write it under "permission", or remove it'
    return yield* fieldError([document], denial.path, problem)
  }

  const read = (path: FieldPath, access: Access) => {
    const [rules, kept] = [rulesOf(document, path, access), keptTools(path, access)]
    const permission = rules.flatMap(({ permission, pattern, action }) => {
      const rule = { permission, action, pattern: references === "fill" ? fillVariables(pattern, place.env) : pattern }
      return [...new Set(patternsOf(rule, place))].map((form) => ({ ...rule, pattern: form }))
    })
    const only = kept?.filter(({ pattern }) => pattern === "*").map((rule) => rule.permission)
    return { written: { rules, kept: kept ?? [] }, rules: { permission, ...(only && { only }) } }
  }
  const top = read([], file)
  const agents = Object.entries(file.agent ?? {}).map(([name, agent]) => ({
    name,
    agent,
    ...read(["agent", name], agent),
  }))
  const settings: Settings = {
    ...file,
    ...top.rules,
    agent: Object.fromEntries(agents.map(({ name, agent, rules }) => [name, { ...agent, ...rules }])),
  }
  return { document, settings, unused, access: [top, ...agents].map(({ written }) => written) }
})

export type FileSettings = Effect.Success<ReturnType<typeof settingsOf>>

/** Lists that add up across files. Any other list is replaced by the nearer one. */
const additive = new Set(["instructions", "allowedOrigins", "allowedHosts", "cors"])

const mergeField = (key: string, far: unknown, near: unknown): unknown => {
  if (Array.isArray(far) && Array.isArray(near) && key === "permission") return joinRules(far, near)
  if (Array.isArray(far) && Array.isArray(near)) return additive.has(key) ? [...far, ...near] : near
  return Predicate.isObject(far) && Predicate.isObject(near) ? merge(far, near) : near
}

/** The nearer settings win, field by field. */
export const merge = <A extends object>(far: A, near: A): A => {
  const before = new Map(Object.entries(far))
  const merged = Object.entries(near).map(([key, value]) => [key, mergeField(key, before.get(key), value)])
  return { ...far, ...Object.fromEntries(merged) }
}
