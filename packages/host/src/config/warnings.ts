/** Says what in a config has no effect, so that nobody relies on it. */
import * as Effect from "effect/Effect"
import { type Agent, Permissions } from "keelson/engine"
import { parseModelRef } from "#internal/protocol"
import type { Config } from "./config.js"
import { fieldError, type FieldPath } from "./document.js"
import { asToolName, builtinPermissions, covers, workingTools, type WrittenRule } from "./rules.js"
import { type FileSettings, isOnlySwitch, providerModelOf, type Settings } from "./settings.js"

interface Loaded {
  readonly files: ReadonlyArray<FileSettings>
  readonly passedOver: ReadonlyArray<string>
  readonly merged: Settings
  readonly config: Pick<Config, "agents" | "permission" | "mcp" | "backends">
}

type Finding = readonly [path: FieldPath, problem: string]

const noEffect = "has no effect"

/** `$schema` is for editors, and an agent's `name` often repeats its file's. */
const unknownKeys = ({ unused }: FileSettings): ReadonlyArray<Finding> =>
  unused
    .filter(({ path, value }) => path[0] !== "$schema" && !(path[2] === "name" && path[1] === value))
    .map(({ path }) => [path, noEffect])

/** An MCP tool's name begins with its server's. */
const prefixOf = (server: string): string => asToolName(`${server}_`)

const idleRules = ({ access }: FileSettings, { merged, config }: Loaded): ReadonlyArray<Finding> => {
  const prefixes = Object.keys(merged.mcp ?? {}).map(prefixOf)
  // An outside agent has tools of its own, which these rules also judge.
  const namesTool = ({ permission }: WrittenRule) => {
    const stem = permission.replace(/[*?].*/s, "")
    return (
      config.backends.size > 0 ||
      builtinPermissions.includes(permission) ||
      prefixes.some((prefix) => permission.startsWith(prefix)) ||
      (stem !== permission && [...builtinPermissions, ...prefixes].some((name) => name.startsWith(stem)))
    )
  }
  const noTool = ({ path, permission }: WrittenRule): Finding => [
    path.slice(0, (path[0] === "agent" ? 2 : 0) + 2),
    `${noEffect}: there is no tool "${permission}"`,
  ]
  return access.flatMap(({ rules, kept }) => [
    ...[...rules, ...kept].filter((rule) => !namesTool(rule)).map(noTool),
    ...kept
      .filter(({ pattern }) => pattern !== "*")
      .map(({ path, name, pattern }): Finding => [
        path,
        `${name}(${pattern}) ${noEffect}: put patterns under "permission"`,
      ]),
    ...rules.flatMap((rule, index): ReadonlyArray<Finding> => {
      const later = rules.slice(index + 1).findLast((other) => covers(other, rule))
      // A switch that turns a tool on is meant to be refined by a rule.
      const isRefined = rule.action === "allow" && later?.name === rule.name && rule.path.at(-2) === "tools"
      return later && later.action !== rule.action && namesTool(rule) && !isRefined
        ? [[rule.path, `${noEffect}: it is overruled by "${later.name}", "${later.pattern}": "${later.action}"`]]
        : []
    }),
  ])
}

const foreignFields = { local: ["url", "headers"], remote: ["command", "cwd", "environment"] }

/** An outside agent has its own loop. */
const ownLoopFields = ["prompt", "steps", "temperature", "top_p"] as const

const idleValues = ({ settings }: FileSettings, { merged, config }: Loaded): ReadonlyArray<Finding> => [
  ...(settings.instructions ?? []).flatMap((entry, index): ReadonlyArray<Finding> =>
    /^https?:\/\//.test(entry) ? [[["instructions", index], `${noEffect}: URLs are not fetched`]] : [],
  ),
  ...Object.entries(settings.mcp ?? {}).flatMap(([name, server]): ReadonlyArray<Finding> => {
    if (server.enabled && isOnlySwitch(merged.mcp?.[name]))
      return [[["mcp", name], `${noEffect}: no file gives it a command or a URL`]]
    const type = config.mcp[name]?.type
    return (type ? foreignFields[type] : [])
      .filter((field) => field in server)
      .map((field): Finding => [["mcp", name, field], `${noEffect} on a ${type} server`])
  }),
  ...Object.entries(settings.agent ?? {}).flatMap(([name, agent]) =>
    (config.backends.has(name) ? ownLoopFields : [])
      .filter((field) => agent[field] !== undefined)
      .map((field): Finding => [["agent", name, field], `${noEffect} on an agent with a backend`]),
  ),
  ...Object.entries(settings.agent ?? {}).flatMap(([name, { model }]): ReadonlyArray<Finding> =>
    model && model !== "inherit" && providerModelOf(merged.agent?.[name]) && !parseModelRef(model.trim())
      ? [[["agent", name, "model"], `${noEffect}: expected "provider/model", so the session's model is used`]]
      : [],
  ),
]

/** A child is never allowed more than its parent, which surprises whoever writes a parent that may only delegate. */
const toollessSubagents = Effect.fnUntraced(function* ({ agents, mcp, permission, backends }: Loaded["config"]) {
  const permissions = yield* Effect.provide(Permissions, Permissions.layer(permission))
  const authority = (...family: ReadonlyArray<Agent>) => ({
    levels: family.map((agent) => agent.permission ?? []),
    grants: [],
  })
  const named = [permission, ...agents.map((agent) => agent.permission ?? [])].flat().map((rule) => rule.permission)
  const mcpTools = Object.keys(mcp)
    .map(prefixOf)
    .flatMap((prefix) => [`${prefix}*`, ...named.filter((name) => name.startsWith(prefix))])
  const hasTools = (...family: ReadonlyArray<Agent>) =>
    [...workingTools, ...mcpTools].some((tool) => permissions.possible(tool, authority(...family)))
  const delegates = (parent: Agent, child: Agent) =>
    permissions.decide({ permission: "task", patterns: [child.name] }, authority(parent)) !== "deny"
  return agents
    .filter((child) => child.mode !== "primary" && !backends.has(child.name) && hasTools(child))
    .flatMap((child) => {
      const parents = agents
        .filter((parent) => parent.mode !== "subagent" && delegates(parent, child) && !hasTools(parent, child))
        .map(({ name }) => `"${name}"`)
      return parents.length > 0
        ? [`subagent "${child.name}" has no tools under ${parents.join(", ")}: a parent's denials bind its subagents`]
        : []
    })
})

export const warningsOf = Effect.fnUntraced(function* (loaded: Loaded) {
  const findings = loaded.files.flatMap((file) =>
    [...unknownKeys(file), ...idleRules(file, loaded), ...idleValues(file, loaded)].map(
      ([path, problem]) => fieldError([file.document], path, problem).message,
    ),
  )
  return [
    ...loaded.passedOver.map(
      (file) => `${file}: is not read, nor are its rules, because keelson's own file stands in for it`,
    ),
    ...new Set(findings),
    ...(yield* toollessSubagents(loaded.config)),
  ]
})
