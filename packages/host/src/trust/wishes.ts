/** Finds what a config file asks for that needs a person's trust. It reads the file as written, with nothing filled in. */
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { builtinAgents, defaultLimits } from "keelson/engine"
import type { PermissionRule } from "keelson/protocol"
import type { Document, FieldPath } from "../config/document.js"
import { rulesOf } from "../config/rules.js"
import { Access } from "../config/schema.js"
import type { Rules, Settings } from "../config/settings.js"
import { referencesIn } from "../config/substitute.js"

export interface Wish {
  /** One line for a person. */
  readonly text: string
  /** What else decides its effect. A change to this ends the trust, as a change to the text does. */
  readonly content?: unknown
}

type Field = readonly [path: ReadonlyArray<string>, value: unknown]

const entriesOf = (value: unknown): ReadonlyArray<readonly [string, unknown]> =>
  Predicate.isObject(value) ? Object.entries(value) : []

const fieldOf = (value: unknown, key: string): unknown => new Map(entriesOf(value)).get(key)

/** A list counts as one value. */
const leaves = (value: unknown, path: ReadonlyArray<string>): ReadonlyArray<Field> => {
  if (Predicate.isObject(value)) return entriesOf(value).flatMap(([key, child]) => leaves(child, [...path, key]))
  return value === undefined || value === null ? [] : [[path, value]]
}

const wish = (what: string, [path, value]: Field): Wish => ({
  text: `${what}: ${path.join(".")} = ${JSON.stringify(value)}`,
})

const describesModel = /^(id|name|limit|cost|modalities|attachment|reasoning|temperature|tool_call)$/

/** Any other field of a provider, known or not, may decide where a key or a prompt goes. */
const onlyDescribes = ([[, , field, option = "", ofModel = ""]]: Field): boolean =>
  field === "name" ||
  (field === "options" && /^(timeout|chunkTimeout)$/.test(option)) ||
  (field === "models" && describesModel.test(ofModel))

/** A file may switch on a server that another describes, so only one that they all switch off is harmless. */
const mcpWishes = ({ value }: Document, all: ReadonlyArray<Document>) =>
  entriesOf(value.mcp)
    .filter(([name]) =>
      all.map((one) => fieldOf(one.value.mcp, name)).some((server) => server && fieldOf(server, "enabled") !== false),
    )
    .map(([name, server]) => wish("use an MCP server", [["mcp", name], server]))

const mayOverlap = (a: string, b: string): boolean => a === b || /[*?]/.test(a + b)

/** To ask is looser only than a denial, so it needs trust only where `before` may deny. */
const ruleWishes = (document: Document, path: FieldPath, written: unknown, before: ReadonlyArray<Rules>) => {
  const where = path.length > 0 ? ` for ${path.join(".")}` : ""
  const access = Option.getOrUndefined(Schema.decodeUnknownOption(Access)(written))
  // Either loading will say what is wrong, or a reference stands where a rule belongs.
  if (!access)
    return referencesIn(JSON.stringify(written) ?? "").length > 0
      ? [{ text: `set rules${where}`, content: written }]
      : []
  const isNarrowed = before.some(({ only }) => only)
  const denials = before.flatMap(({ permission = [] }) => permission).filter(({ action }) => action === "deny")
  const loosens = ({ permission, action }: PermissionRule) =>
    action === "allow" ||
    (action === "ask" && (isNarrowed || denials.some((denial) => mayOverlap(denial.permission, permission))))
  const rules = rulesOf(document, path, access)
  const listsTools = typeof access.tools === "string" || Array.isArray(access.tools)
  return [
    ...rules
      .filter(loosens)
      .map(({ action, permission, pattern }) => `${action} ${permission} ${JSON.stringify(pattern)}`),
    ...(isNarrowed && listsTools ? [`offer the tools ${JSON.stringify(access.tools)}`] : []),
  ].map((text) => ({ text: `loosen a rule${where}: ${text}`, content: [rules, access.tools] }))
}

const agentWishes = (document: Document, user: Settings) =>
  entriesOf(document.value.agent).flatMap(([name, agent]) => {
    const [own, backend] = [user.agent?.[name], fieldOf(agent, "backend")]
    const builtin = { permission: builtinAgents.find((one) => one.name === name)?.permission ?? [] }
    const revives = own?.disable && fieldOf(agent, "disable") === false
    return [
      ...(backend ? [wish("start an outside agent", [["agent", name, "backend"], backend])] : []),
      ...(revives ? [wish("replace your setting", [["agent", name, "disable"], false])] : []),
      ...ruleWishes(document, ["agent", name], agent, [user, builtin, own ?? {}]),
    ]
  })

const raisedLimits = ({ value }: Document, user: Settings) => {
  const limits = { ...defaultLimits, ...user.limits }
  return leaves(value.limits, ["limits"]).filter(([[, name = ""], to]) => Number(to) > Number(fieldOf(limits, name)))
}

/** With these a user may have shut something out, and a nearer file's value would take the place of theirs. */
const replacedChoices = ({ value }: Document, user: Settings) =>
  [
    ...["default_agent", "enabled_providers", "disabled_providers"].map((key) => [key]),
    ...Object.keys(user.provider ?? {}).flatMap((id) => ["whitelist", "blacklist"].map((key) => ["provider", id, key])),
  ].flatMap((path): ReadonlyArray<Field> => {
    const [theirs, mine] = [value, user].map((settings) => path.reduce<unknown>(fieldOf, settings))
    return theirs && mine && JSON.stringify(theirs) !== JSON.stringify(mine) ? [[path, theirs]] : []
  })

const textsIn = (value: unknown): ReadonlyArray<string> => {
  if (typeof value === "string") return [value]
  return Array.isArray(value)
    ? value.flatMap(textsIn)
    : entriesOf(value).flatMap(([key, child]) => [key, ...textsIn(child)])
}

/** `contentOf` gives what a reference stands for, where the project decides that. */
export const referenceWishes = ({ value }: Document, contentOf: (reference: string) => unknown): ReadonlyArray<Wish> =>
  leaves(value, []).flatMap(([path, field]) =>
    [...path, ...textsIn(field)].flatMap(referencesIn).map((reference) => ({
      text: `read a ${reference.startsWith("{env:") ? "variable" : "file"}: ${reference} in ${path.join(".")}`,
      content: [field, contentOf(reference)],
    })),
  )

/** `all` are the project's files, and `user` is what the person's own files say. */
export const settingWishes = (
  document: Document,
  all: ReadonlyArray<Document>,
  user: Settings,
): ReadonlyArray<Wish> => {
  const { provider, webfetch, server } = document.value
  const isList = ([[, , field]]: Field) => field === "whitelist" || field === "blacklist"
  return [
    ...mcpWishes(document, all),
    ...leaves(provider, ["provider"])
      .filter((field) => !onlyDescribes(field) && !isList(field))
      .map((field) => wish("set up a provider, which gets your prompts and key", field)),
    ...agentWishes(document, user),
    ...ruleWishes(document, [], document.value, [user]),
    ...leaves(webfetch, ["webfetch"]).map((field) => wish("fetch from private addresses", field)),
    ...leaves(server, ["server"]).map((field) => wish("open the server to other sites", field)),
    ...raisedLimits(document, user).map((field) => wish("raise a limit", field)),
    ...replacedChoices(document, user).map((field) => wish("replace your setting", field)),
  ]
}
