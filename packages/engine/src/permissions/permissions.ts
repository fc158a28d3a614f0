/** The layer that says whether a tool call may run, must ask, or is denied. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { type PermissionAction, PermissionRule } from "keelson/protocol"
import { actionFor, blanketAction, matches, matchesRule } from "../domain/patterns.js"
import type { Authority } from "../domain/rules.js"
import { bag, check } from "../domain/shapes.js"
import type { Access } from "../domain/tool.js"

const defaultRules: ReadonlyArray<PermissionRule> = [
  { permission: "*", pattern: "*", action: "allow" },
  { permission: "bash", pattern: "*", action: "ask" },
  { permission: "webfetch", pattern: "*", action: "ask" },
  { permission: "external_directory", pattern: "*", action: "ask" },
  ...["read", "edit"].flatMap((permission): ReadonlyArray<PermissionRule> => [
    { permission, pattern: "*.env", action: "ask" },
    { permission, pattern: "*.env.*", action: "ask" },
    { permission, pattern: "*.env.example", action: "allow" },
  ]),
]

const strictest = (actions: ReadonlyArray<PermissionAction>): PermissionAction =>
  actions.includes("deny") ? "deny" : actions.includes("ask") ? "ask" : "allow"

/** Leave to edit any file is not leave to edit a protected one. That takes a narrower pattern, or leave to do anything. */
const reachesProtected = (rule: PermissionRule | undefined): boolean =>
  rule !== undefined && !defaultRules.includes(rule) && (rule.permission === "*" || /[^*/]/.test(rule.pattern))

const decideAt = (rules: ReadonlyArray<PermissionRule>, grants: Authority["grants"], access: Access) => {
  const { permission, patterns, unsure, metadata } = access
  const actions = (patterns.length > 0 ? patterns : [""]).map((pattern) => {
    const ruled = actionFor(rules, permission, pattern)
    const isHeldBack =
      ruled === "allow" &&
      metadata?.protected === true &&
      !reachesProtected(rules.findLast((rule) => matchesRule(rule, permission, pattern)))
    const action = isHeldBack ? "ask" : ruled
    return action === "ask" && grants.some((grant) => matchesRule(grant, permission, pattern)) ? "allow" : action
  })
  return strictest(unsure ? [...actions, blanketAction(rules, permission) ?? "ask"] : actions)
}

const make = (hostRules: ReadonlyArray<PermissionRule>): Permissions["Service"] => {
  const base = [...defaultRules, ...hostRules]
  return {
    decide: (access, { levels, grants }) =>
      strictest(levels.map((level) => decideAt(base.concat(level), grants, access))),
    possible: (permission, { levels }) =>
      levels.every((level) => blanketAction(base.concat(level), permission) !== "deny"),
  }
}

export class Permissions extends Context.Service<
  Permissions,
  {
    decide(access: Access, authority: Authority): PermissionAction
    /** Whether any call under this permission could be allowed. If not, the tool is not offered. */
    possible(permission: string, authority: Authority): boolean
  }
>()("keelson/Permissions") {
  /** Rules that deny all but these permissions, which stay as the defaults and `before` have them. */
  static readonly only = (
    permissions: ReadonlyArray<string>,
    before: ReadonlyArray<PermissionRule> = [],
  ): ReadonlyArray<PermissionRule> => [
    { permission: "*", pattern: "*", action: "deny" },
    ...[...defaultRules, ...before].flatMap((rule) =>
      [...new Set(permissions)].flatMap((permission) => {
        if (matches(rule.permission, permission)) return [{ ...rule, permission }]
        return matches(permission, rule.permission) ? [rule] : []
      }),
    ),
  ]

  /** Spread this to replace one rule and keep the other. */
  static readonly defaults: Permissions["Service"] = make([])

  /** The host's `rules` come after the defaults, and before an agent's and a session's. */
  static readonly layerWith = (options: {
    readonly rules?: ReadonlyArray<PermissionRule> | undefined
  }): Layer.Layer<Permissions> => {
    check("options", bag<typeof options>({ rules: Schema.Array(PermissionRule) }), options)
    return Layer.succeed(Permissions, make(options.rules ?? []))
  }

  static readonly layer = (rules?: ReadonlyArray<PermissionRule>): Layer.Layer<Permissions> =>
    Permissions.layerWith({ rules })
}
