/** The HTTP API: one definition for the server's routes, its OpenAPI document and typed clients. */
import * as HttpApi from "effect/http-api/HttpApi"
import { delete as del, get, patch, post, put } from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as HttpApiSchema from "effect/http-api/HttpApiSchema"
import * as OpenApi from "effect/http-api/OpenApi"
import * as Schema from "effect/Schema"
import { Event } from "../event.js"
import { InputQueue, InputStatus, Outcome, Prompt, QueuedInput, ScheduledInput } from "../input.js"
import { Message } from "../message.js"
import { FileDiff, Imported, SessionExport } from "../portable.js"
import { Answers, Decision, DeferredCall, PermissionReply, PermissionRequest, QuestionRequest } from "../request.js"
import { Activity, Name, Status, Todo, Usage, UsageRow, WorkState } from "../session.js"
import { TimelineEntry } from "../timeline.js"
import { AgentInfo, ConfigInfo, ProviderInfo } from "./catalog.js"
import { chat } from "./chat.js"
import * as errors from "./errors.js"
import { project } from "./project.js"
import { rewind } from "./rewind.js"
import { GlobalEvent, WireNewSession, WirePrompt, WireSession, WireSessionChanges, WireSnapshot } from "./shapes.js"

const text = Schema.optional(Schema.String)
const flag = Schema.optional(Schema.Boolean)
const limit = Schema.optional(Schema.Int.check(Schema.isGreaterThanOrEqualTo(0)))

const tenant = Schema.optional(Name)
const user = Schema.optional(Name)

/** A misspelt `input` or `isError` would otherwise change what runs, or what the model reads, in silence. */
const exact = { onExcessProperty: "error" } as const

const inSession = { params: { sessionID: Schema.String }, error: errors.read }
const messageParams = { sessionID: Schema.String, messageID: Schema.String }

/** The header feeds the next request's `before`, and is absent on the last page. */
const page = <Item extends Schema.Top>(item: Item) =>
  HttpApiSchema.WithHeaders(Schema.Array(item), { "x-next-cursor": text })

/** A payload of `null` stands for an empty body. */
const session = HttpApiGroup.make("session").add(
  get("list", "/session", {
    query: {
      directory: text,
      tenant,
      user,
      roots: flag,
      state: Schema.optional(WorkState),
      updatedBefore: Schema.optional(Schema.Finite),
      start: Schema.optional(Schema.Finite),
      search: text,
      limit,
      before: text,
    },
    success: page(WireSession),
    error: errors.storage,
  }),
  post("create", "/session", {
    query: { directory: text },
    payload: [WireNewSession, Schema.Null],
    success: WireSession,
    error: [...errors.read, ...errors.unknownChoice, errors.tooLarge],
  }),
  get("status", "/session/status", { success: Schema.Record(Schema.String, Status), error: errors.storage }),
  get("activity", "/session/activity", { success: Activity, error: errors.storage }),
  get("get", "/session/:sessionID", { ...inSession, success: WireSession }),
  patch("update", "/session/:sessionID", {
    ...inSession,
    payload: WireSessionChanges,
    success: WireSession,
    error: errors.command,
  }),
  del("remove", "/session/:sessionID", { ...inSession, success: Schema.Boolean, error: errors.command }),
  put("share", "/session/:sessionID/users", {
    ...inSession,
    payload: Schema.Struct({ users: Schema.Array(Name) }),
    success: WireSession,
    error: errors.command,
  }),
  post("fork", "/session/:sessionID/fork", {
    ...inSession,
    payload: [Schema.Struct({ messageID: text }), Schema.Null],
    success: WireSession,
    error: [...errors.read, errors.notFound, errors.tooLarge],
  }),
  post("summarize", "/session/:sessionID/summarize", {
    ...inSession,
    payload: [Schema.Struct({ providerID: text, modelID: text }), Schema.Null],
    // Whether a summary was made.
    success: Schema.Boolean,
    error: [...errors.command, ...errors.unknownChoice, errors.busy],
  }),
  get("diff", "/session/:sessionID/diff", { ...inSession, success: Schema.Array(FileDiff) }),
  get("export", "/session/:sessionID/export", { ...inSession, success: SessionExport }),
  post("import", "/session/import", {
    query: { directory: text, tenant },
    // The engine checks it, since it may be OpenCode's.
    payload: Schema.Unknown,
    success: Schema.Struct({ ...Imported.fields, info: WireSession }),
    error: [...errors.read, errors.tooLarge],
  }),
  get("children", "/session/:sessionID/children", { ...inSession, success: Schema.Array(WireSession) }),
  get("todo", "/session/:sessionID/todo", { ...inSession, success: Schema.Array(Todo) }),
  get("messages", "/session/:sessionID/message", {
    ...inSession,
    query: { limit, before: text },
    success: page(Message),
  }),
  get("message", "/session/:sessionID/message/:messageID", {
    params: messageParams,
    success: Message,
    error: [...errors.read, errors.notFound],
  }),
  get("snapshot", "/session/:sessionID/snapshot", { ...inSession, query: { limit }, success: WireSnapshot }),
  get("timeline", "/session/:sessionID/timeline", { ...inSession, success: Schema.Array(TimelineEntry) }),
)

const input = HttpApiGroup.make("input").add(
  post("prompt", "/session/:sessionID/message", {
    ...inSession,
    payload: WirePrompt,
    success: Message,
    error: errors.prompt,
  }),
  post("promptAsync", "/session/:sessionID/prompt_async", {
    ...inSession,
    // `return=representation` asks for the outcome as the body.
    headers: { prefer: text },
    payload: WirePrompt,
    success: [Outcome, HttpApiSchema.NoContent],
    error: errors.prompt,
  }),
  get("get", "/session/:sessionID/input/:messageID", {
    params: messageParams,
    query: { wait: flag },
    success: InputStatus,
    error: [...errors.read, errors.notFound],
  }),
  post("abort", "/session/:sessionID/abort", {
    ...inSession,
    query: { keepQueue: flag },
    payload: [Schema.Struct({ keepQueue: flag }), Schema.Null],
    success: Schema.Boolean,
    error: errors.command,
  }),
  get("queue", "/session/:sessionID/queue", { ...inSession, success: InputQueue }),
  post("schedule", "/session/:sessionID/schedule", {
    ...inSession,
    payload: Schema.Struct({ ...WirePrompt.fields, at: ScheduledInput.fields.at }),
    success: Outcome,
    error: errors.prompt,
  }).annotate(HttpApi.PayloadParseOptions, exact),
  get("scheduled", "/session/:sessionID/schedule", { ...inSession, success: Schema.Array(ScheduledInput) }),
  patch("editQueued", "/session/:sessionID/queue/:messageID", {
    params: messageParams,
    payload: Schema.Struct({ text: Prompt.fields.text, parts: Prompt.fields.parts }),
    success: QueuedInput,
    error: [...errors.command, errors.notFound],
  }),
  post("retry", "/session/:sessionID/retry", {
    ...inSession,
    success: Schema.Struct({ messageID: Schema.String }),
    error: errors.command,
  }),
  post("releaseQueue", "/session/:sessionID/queue/release", {
    ...inSession,
    success: Schema.Boolean,
    error: errors.command,
  }),
  del("withdraw", "/session/:sessionID/queue/:messageID", {
    params: messageParams,
    success: Schema.Boolean,
    error: [...errors.command, errors.notFound],
  }),
)

/** The next `before` is in the header `x-next-cursor`. Declaring it would turn a typed client's list into an object. */
const pending = { query: { sessionID: text, tenant, limit, before: text }, error: errors.storage }
const answer = {
  params: { requestID: Schema.String },
  success: Schema.Boolean,
  error: [...errors.command, errors.notFound] as const,
}

const request = HttpApiGroup.make("request").add(
  get("permissions", "/permission", { ...pending, success: Schema.Array(PermissionRequest) }),
  post("replyPermission", "/permission/:requestID/reply", {
    ...answer,
    payload: Schema.Struct({ reply: PermissionReply, message: text }),
  }),
  // The same reply, as the default entry of OpenCode's SDK sends it.
  post("respond", "/session/:sessionID/permissions/:permissionID", {
    ...answer,
    params: { sessionID: Schema.String, permissionID: Schema.String },
    payload: Schema.Struct({ response: PermissionReply }),
  }),
  get("questions", "/question", { ...pending, success: Schema.Array(QuestionRequest) }),
  post("replyQuestion", "/question/:requestID/reply", { ...answer, payload: Schema.Struct({ answers: Answers }) }),
  post("rejectQuestion", "/question/:requestID/reject", answer),
  get("approvals", "/approval", { ...pending, success: Schema.Array(DeferredCall) }),
  post("decide", "/approval/:requestID/decision", { ...answer, payload: Decision }).annotate(
    HttpApi.PayloadParseOptions,
    exact,
  ),
  get("calls", "/call", { ...pending, success: Schema.Array(DeferredCall) }),
  post("submitResult", "/call/:requestID/result", {
    ...answer,
    payload: Schema.Struct({ value: Schema.Unknown, isError: flag }),
  }).annotate(HttpApi.PayloadParseOptions, exact),
)

const tenants = HttpApiGroup.make("tenant").add(
  get("usage", "/usage", {
    query: { tenant, user, from: text, to: text, by: text },
    success: Schema.Union([Usage, Schema.Array(UsageRow)]),
    error: errors.storage,
  }),
  del("erase", "/tenant/:tenant", { params: { tenant: Name }, success: Schema.Boolean, error: errors.command }),
  del("eraseUser", "/tenant/:tenant/user/:user", {
    params: { tenant: Name, user: Name },
    success: Schema.Boolean,
    error: errors.command,
  }),
)

/** A `Last-Event-ID` header outranks `after`. */
const listening = { query: { after: text, sessionID: text, tenant }, error: [...errors.storage, errors.tooManyStreams] }

const event = HttpApiGroup.make("event").add(
  get("subscribe", "/event", { ...listening, success: HttpApiSchema.StreamSse({ data: Event }) }),
  get("global", "/global/event", { ...listening, success: HttpApiSchema.StreamSse({ data: GlobalEvent }) }),
)

const providers = Schema.Array(ProviderInfo)
/** Each provider's default model. */
const defaults = Schema.Record(Schema.String, Schema.String)

const host = HttpApiGroup.make("host").add(
  get("health", "/global/health", {
    success: Schema.Struct({ healthy: Schema.Literal(true), version: Schema.String }),
    error: errors.always,
  }),
  get("ready", "/global/ready", { success: Schema.Struct({ ready: Schema.Literal(true) }), error: errors.storage }),
  get("config", "/config", { success: ConfigInfo, error: errors.always }),
  get("configProviders", "/config/providers", {
    success: Schema.Struct({ providers, default: defaults }),
    error: errors.always,
  }),
  get("providers", "/provider", {
    success: Schema.Struct({ all: providers, default: defaults, connected: Schema.Array(Schema.String) }),
    error: errors.always,
  }),
  get("path", "/path", {
    success: Schema.Record(Schema.Literals(["home", "state", "config", "worktree", "directory"]), Schema.String),
    error: errors.always,
  }),
  get("agents", "/agent", { success: Schema.Array(AgentInfo), error: errors.always }),
)

export class Api extends HttpApi.make("keelson")
  .add(session, input, request, tenants, rewind, chat, event, host, project)
  .annotate(OpenApi.Title, "keelson") {}
