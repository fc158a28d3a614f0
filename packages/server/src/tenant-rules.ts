/** What a tenant's caller may ask. A route or a field that is not listed here is an admin's. */
import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import { HttpServerRequest, ParsedSearchParams } from "effect/http/HttpServerRequest"
import type { HttpServerResponse } from "effect/http/HttpServerResponse"
import * as Predicate from "effect/Predicate"
import type { SessionsService } from "keelson/engine"
import { Forbidden } from "keelson/protocol/api"
import { currentCaller, type TenantCaller } from "./caller.js"
import { refuse } from "./responses.js"

/** Whether the body may hold this field. */
type Rule = (field: string) => boolean

const only =
  (...fields: ReadonlyArray<string>): Rule =>
  (field) =>
    fields.includes(field)

const plain = only()
const promptFields = ["text", "parts", "messageID", "agent", "delivery", "noReply", "format", "variant"]

const rules: Readonly<Record<string, Rule>> = {
  "GET /session": plain,
  "POST /session": only("title", "key", "agent", "tenant"),
  "GET /session/status": plain,
  "GET /session/activity": plain,
  "GET /session/:id": plain,
  "PATCH /session/:id": only("title", "time"),
  "DELETE /session/:id": plain,
  "PUT /session/:id/users": only("users"),
  "POST /session/:id/fork": only("messageID"),
  "POST /session/:id/summarize": plain,
  "POST /session/:id/revert": only("messageID", "partID", "newest"),
  "POST /session/:id/unrevert": plain,
  "POST /session/:id/regenerate": only("before", "newest", "prompt"),
  "GET /session/:id/diff": plain,
  "GET /session/:id/export": plain,
  "GET /session/:id/children": plain,
  "GET /session/:id/todo": plain,
  "GET /session/:id/message": plain,
  "GET /session/:id/message/:id": plain,
  "GET /session/:id/snapshot": plain,
  "GET /session/:id/timeline": plain,

  "POST /session/:id/message": only(...promptFields),
  "POST /session/:id/prompt_async": only(...promptFields),
  "POST /session/:id/schedule": only(...promptFields, "at"),
  "GET /session/:id/schedule": plain,
  "GET /session/:id/input/:id": plain,
  "POST /session/:id/abort": only("keepQueue"),
  "GET /session/:id/queue": plain,
  "PATCH /session/:id/queue/:id": only("text", "parts"),
  "DELETE /session/:id/queue/:id": plain,
  "POST /session/:id/retry": plain,
  "POST /session/:id/queue/release": plain,

  "GET /permission": plain,
  "GET /approval": plain,
  "POST /approval/:id/decision": only("approved", "reason"),
  "GET /question": plain,
  "POST /question/:id/reply": only("answers"),
  "POST /question/:id/reject": plain,
  "GET /call": plain,
  "POST /call/:id/result": only("value", "isError"),

  "POST /chat": only("id", "messages", "trigger", "messageId", "agent"),
  "GET /chat/:id": plain,
  "GET /chat/:id/stream": plain,
  "GET /chat/:id/live": plain,

  "GET /usage": plain,
  "GET /event": plain,
  "GET /global/event": plain,
  "GET /global/health": plain,
  "GET /global/ready": plain,
}

/** Each gives what a part would let its sender do, beyond speaking for themselves. */
const partRules: ReadonlyArray<readonly [string, (part: Readonly<Record<string, unknown>>) => unknown]> = [
  ["send an agent or subtask part", ({ type }) => type === "agent" || type === "subtask"],
  ["send a synthetic part", ({ synthetic }) => synthetic],
  ["set a part's metadata", ({ metadata }) => metadata],
  [
    "send a file by any URL but data: or http(s):",
    ({ url }) => Predicate.isString(url) && !/^(data|https?):/i.test(url),
  ],
]

const mayUse = (caller: TenantCaller, agent: unknown): boolean => caller.agents?.some((name) => name === agent) ?? false

const inField = (caller: TenantCaller, rule: Rule, field: string, value: unknown): string | undefined => {
  // Typed clients send null for a field that was left out.
  if (value === null) return undefined
  if (!rule(field)) return `set ${JSON.stringify(field.slice(0, 100))}`
  if (field === "tenant" && value !== caller.tenant) return "name another tenant"
  if (field === "agent" && !mayUse(caller, value)) return "choose this agent"
  if (field === "prompt") return inBody(caller, only(...promptFields), value)
  if (field !== "parts" || !Array.isArray(value)) return undefined
  const parts = value.filter(Predicate.isObject)
  return partRules.find(([, applies]) => parts.some(applies))?.[0]
}

const inBody = (caller: TenantCaller, rule: Rule, body: unknown): string | undefined => {
  for (const [field, value] of Object.entries(Predicate.isObject(body) ? body : {})) {
    const found = inField(caller, rule, field, value)
    if (found !== undefined) return found
  }
  return undefined
}

/** What the request asks that only an admin may, if anything. */
const overreach = Effect.fnUntraced(function* (caller: TenantCaller, sessions: SessionsService) {
  const request = yield* HttpServerRequest
  const { route, params } = yield* HttpRouter.RouteContext
  const query = yield* ParsedSearchParams
  const rule = rules[`${route.method} ${route.path.replaceAll(/:\w+/g, ":id")}`]
  if (rule === undefined) return `call ${route.method} ${route.path}`
  if (query.directory || request.headers["x-opencode-directory"]) return "name a directory"
  if ((query.tenant ?? caller.tenant) !== caller.tenant) return "name another tenant"
  if (caller.user !== undefined && (query.user ?? caller.user) !== caller.user) return "name another user"
  if (route.method === "GET") return undefined

  // A body that is no JSON, like a session that cannot be read, is for the route to refuse in its own words.
  const body = yield* Effect.orElseSucceed(request.json, () => null)
  const found = inBody(caller, rule, body)
  if (found !== undefined) return found
  if (params.sessionID === undefined || route.path.endsWith("/abort")) return undefined
  // Writing to a subagent's session would be a way to choose its agent.
  const info = yield* Effect.orElseSucceed(sessions.get(params.sessionID), () => undefined)
  return info?.parentID === undefined || mayUse(caller, info.agent) ? undefined : "change a subagent's session"
})

/** It runs once the router has matched, so no spelling of a path reaches a route under another's rule. */
export const tenantRules =
  (sessions: SessionsService) =>
  <E, R>(answer: Effect.Effect<HttpServerResponse, E, R>) =>
    Effect.flatMap(currentCaller, (caller) =>
      caller === undefined
        ? answer
        : Effect.flatMap(overreach(caller, sessions), (what) =>
            what === undefined
              ? answer
              : Effect.succeed(refuse(new Forbidden({ message: `Only an admin may ${what}` }))),
          ),
    )
