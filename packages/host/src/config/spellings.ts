/** Rewrites the older and newer spellings of OpenCode's format into the one that the schema describes. */
import * as Predicate from "effect/Predicate"
import type { Document, FieldPath } from "./document.js"

type Fields = Record<string, unknown>

/** Gives the value under its new name, or undefined if this is not the form that is meant. */
type Convert = (value: unknown, owner: Fields) => unknown

const same: Convert = (value) => value
const negated: Convert = (value) => (typeof value === "boolean" ? !value : undefined)

/** Tells a group of servers from one server that happens to have the group's name. */
const unlessServer: Convert = (value) =>
  Predicate.isObject(value) && !["type", "command", "url", "enabled"].some((key) => key in value) ? value : undefined

const primaryAgents: Convert = (value) =>
  Predicate.isObject(value)
    ? Object.fromEntries(
        Object.entries(value).map(([name, agent]) => [
          name,
          Predicate.isObject(agent) ? { mode: "primary", ...agent } : agent,
        ]),
      )
    : undefined

/** A model may be an object, or end in `#variant`. An outside agent's model is in that agent's own terms. */
const plainModel: Convert = (_, owner) => {
  const { model, backend } = owner
  if (Predicate.isObject(model) && typeof model.providerID === "string" && typeof model.model === "string") {
    const { providerID, model: modelID, ...rest } = model
    return { ...rest, ...owner, model: `${providerID}/${modelID}` }
  }
  const [, name, variant] = (typeof model === "string" && !backend && /^(.+)#(.+)$/.exec(model)) || []
  return variant && { ...owner, model: name, variant }
}

const transports: Readonly<Record<string, string>> = { stdio: "local", http: "remote", sse: "remote" }
const serverType: Convert = (value) => Object.entries(transports).find(([name]) => name === value)?.[1]

const npmName: Convert = (value) =>
  typeof value === "string"
    ? value.replace(/^aisdk:/, "").replace(/^@opencode(-ai)?\/ai\/providers\//, "@ai-sdk/")
    : undefined

const basePrices: Convert = (value) =>
  Array.isArray(value) ? { ...value[0], ...(value.length > 1 && { tiers: value.slice(1) }) } : undefined

const longest: Convert = (value) =>
  Predicate.isObject(value) ? Math.max(...Object.values(value).map(Number)) : undefined

const commandLine: Convert = (value) => (typeof value === "string" && !/\s/.test(value) ? [value] : undefined)

const withArguments: Convert = (value, { command }) =>
  Array.isArray(value) && Array.isArray(command) ? value : undefined

/** Applied in order. In `within`, a `*` stands for every name. An empty path is the object itself. */
const spellings: ReadonlyArray<readonly [within: string, from: string, to: string, convert?: Convert]> = [
  ["", "agents", "agent"],
  ["", "commands", "command"],
  ["", "mode", "agent", primaryAgents],
  ["", "providers", "provider"],
  ["", "", "", plainModel],
  ["", "subagent_depth", "limits.subagentDepth"],
  ["", "experimental.subagent_depth", "limits.subagentDepth"],
  // Moved aside, to be warned of: where it stands it would be taken for a server.
  ["", "mcp.timeout", "mcp_timeout", unlessServer],
  ["", "mcp.servers", "mcp", unlessServer],
  ["agent.*", "system", "prompt"],
  ["agent.*", "disabled", "disable"],
  ["agent.*", "maxSteps", "steps"],
  ["agent.*", "", "", plainModel],
  ["agent.*", "blocked_tools", "disallowedTools"],
  ["agent.*", "disallowed_tools", "disallowedTools"],
  ["agent.*", "allowed-tools", "tools"],
  ["agent.*", "allowedTools", "tools"],
  ["mcp.*", "disabled", "enabled", negated],
  ["mcp.*", "type", "type", serverType],
  ["mcp.*", "env", "environment"],
  ["mcp.*", "timeout", "timeout", longest],
  ["mcp.*", "command", "command", commandLine],
  ["mcp.*", "args", "command", withArguments],
  ["provider.*", "package", "npm", npmName],
  ["provider.*", "settings", "options"],
  ["provider.*", "headers", "options.headers"],
  ["provider.*", "api", "options.baseURL"],
  ["provider.*.models.*", "modelID", "id"],
  ["provider.*.models.*", "settings", "options"],
  ["provider.*.models.*", "body", "options"],
  ["provider.*.models.*", "capabilities.input", "modalities.input"],
  ["provider.*.models.*", "cost", "cost", basePrices],
  ["provider.*.models.*", "cost.cache.read", "cost.cache_read"],
  ["provider.*.models.*", "cost.cache.write", "cost.cache_write"],
]

type Steps = ReadonlyArray<string>

const stepsOf = (path: string): Steps => (path === "" ? [] : path.split("."))

const valueAt = (value: unknown, path: Steps): unknown =>
  path.reduce((at, step) => (Predicate.isObject(at) && Object.hasOwn(at, step) ? at[step] : undefined), value)

const ownersAt = (value: unknown, [step, ...rest]: Steps, path: Steps = []): ReadonlyArray<[Steps, Fields]> => {
  if (!Predicate.isObject(value)) return []
  if (step === undefined) return [[path, value]]
  return Object.entries(value).flatMap(([key, child]) =>
    step === "*" || step === key ? ownersAt(child, rest, [...path, key]) : [],
  )
}

const withValue = (owner: unknown, [step, ...rest]: Steps, value: unknown): unknown =>
  step === undefined
    ? value
    : { ...(Predicate.isObject(owner) && owner), [step]: withValue(valueAt(owner, [step]), rest, value) }

/** Also removes each parent that is left empty. */
const without = (owner: unknown, [step, ...rest]: Steps): unknown => {
  if (step === undefined || !Predicate.isObject(owner)) return undefined
  const entries = Object.entries(owner)
    .map(([key, child]) => [key, key === step ? without(child, rest) : child])
    .filter(([, child]) => child !== undefined)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

/** `null`, which YAML also gives for a key with nothing after it, means "not set". */
const withoutNulls = (value: unknown): unknown =>
  Predicate.isObject(value)
    ? Object.fromEntries(
        Object.entries(value).flatMap(([key, child]) => (child === null ? [] : [[key, withoutNulls(child)]])),
      )
    : value

/** A value whose place is taken stays where it was written, and so is reported as having no effect. */
export const respell = (document: Document): Document => {
  let root = withoutNulls(document.value)
  const moves: Array<{ readonly from: Steps; readonly to: Steps }> = []

  const move = (from: Steps, to: Steps, value: unknown): void => {
    const taken = valueAt(root, to)
    if (Predicate.isObject(taken) && Predicate.isObject(value)) {
      for (const [key, child] of Object.entries(value)) move([...from, key], [...to, key], child)
    } else if (taken === undefined || (Array.isArray(taken) && Array.isArray(value))) {
      root = withValue(without(root, from), to, Array.isArray(taken) ? taken.concat(value) : value)
      if (taken === undefined) moves.push({ from, to })
    }
  }

  for (const [within, from, to, convert = same] of spellings) {
    for (const [path, owner] of ownersAt(root, stepsOf(within))) {
      const written = valueAt(owner, stepsOf(from))
      const value = written === undefined ? undefined : convert(written, owner)
      if (value === undefined) continue
      const target = [...path, ...stepsOf(to)]
      if (from === to) root = withValue(root, target, value)
      else move([...path, ...stepsOf(from)], target, value)
    }
  }

  const spelling = (path: FieldPath): FieldPath =>
    moves.reduceRight(
      (at, { from, to }) => (to.every((step, index) => at[index] === step) ? [...from, ...at.slice(to.length)] : at),
      path,
    )
  return {
    file: document.file,
    value: Predicate.isObject(root) ? root : {},
    locate: (path) => document.locate(spelling(path)),
    spelling,
  }
}
