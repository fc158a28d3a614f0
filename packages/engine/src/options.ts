/** The engine's options: their types, and the one schema that every way of starting an engine checks them by. */
import type * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { Delivery, ModelRef, PermissionRule } from "keelson/protocol"
import { type AnyModel, isModel } from "./ai-sdk/model.js"
import type { Compactor } from "./compaction/compactor.js"
import { controlShapes, type SessionControl } from "./control/session-control.js"
import type { CoreOptions } from "./core.js"
import type { Agent } from "./domain/agent.js"
import type { Budget, Hooks } from "./domain/hooks.js"
import type { Limits } from "./domain/limits.js"
import { bag, callback, kind, layer, limit, limitsShape, type Shape, withMethod } from "./domain/shapes.js"
import { type AiSdkAgent, isAiSdkAgent } from "./foreign/agent.js"
import { type AnyTools, isToolGroup } from "./foreign/tools.js"
import type { Permissions } from "./permissions/permissions.js"
import type { Agents, AgentsFunction } from "./ports/agents.js"
import type { Journal } from "./ports/journal.js"
import type { AnyAgent } from "./ports/model-names.js"
import type { Models } from "./ports/models.js"
import type { Presence } from "./ports/presence.js"
import type { Tools } from "./ports/tools.js"
import type { Recovery } from "./recovery/recovery.js"
import { type RetryPolicy, retryShapes } from "./retry/retry-policy.js"
import type { RunState } from "./run-state/run-state.js"
import { SubagentPolicy } from "./subagents/subagent-policy.js"
import type { LocalMcpServer, RemoteMcpServer } from "./domain/mcp.js"
import type { AgentServers } from "./ports/agent-servers.js"

export interface EngineOptions<E = never, StorageError = never, R = never> extends CoreOptions {
  /** The first is the default. */
  readonly models: AnyModel | ReadonlyArray<AnyModel> | Layer.Layer<Models, E, R>
  readonly tools?: AnyTools<R> | Layer.Layer<Tools, E, R> | undefined
  readonly hooks?: Hooks<R> | undefined
  readonly budget?: Budget<R> | undefined
  /** The first is the default. Defaults to `builtinAgents`. */
  readonly agents?: ReadonlyArray<AnyAgent<R>> | AgentsFunction<R> | Layer.Layer<Agents, E, R> | undefined
  /** Connects the MCP servers that agents bring: `mcpPoolLayer()`, from `keelson/tools`. */
  readonly mcp?: Layer.Layer<AgentServers, E, R> | undefined
  /** Defaults to memory, which keeps nothing after the engine stops. */
  readonly storage?: Layer.Layer<Journal | Presence, StorageError, R> | undefined
  /** The host's rules. By default everything is allowed, but the shell and paths outside the directory must ask. */
  readonly permission?: ReadonlyArray<PermissionRule> | undefined
  readonly limits?: Partial<Limits> | undefined
  /** Values, such as API keys, that must never be stored. */
  readonly secrets?: ReadonlyArray<string | Redacted.Redacted> | undefined
  readonly control?: Layer.Layer<SessionControl, E, R> | undefined
  readonly runState?: Layer.Layer<RunState, E, R | Presence | Journal> | undefined
  readonly retryPolicy?: Layer.Layer<RetryPolicy, E, R> | undefined
  readonly recovery?: Layer.Layer<Recovery, E, R> | undefined
  readonly compactor?: Layer.Layer<Compactor, E, R> | undefined
  readonly subagents?: Layer.Layer<SubagentPolicy, E, R> | undefined
  readonly permissions?: Layer.Layer<Permissions, E, R> | undefined
}

type Only<Given, Known> = { readonly [Name in keyof Given]: Name extends keyof Known ? unknown : never }
type OnlyInEach<Given, Known> =
  Given extends ReadonlyArray<unknown>
    ? { readonly [Index in keyof Given]: Given[Index] extends AiSdkAgent ? unknown : Only<Given[Index], Known> }
    : unknown

/** TypeScript looks for no excess property in a type that it infers, so this gives each the type `never`. */
export type NoUnknown<Options> = {
  readonly [Name in keyof Options]: Name extends "hooks"
    ? Only<Options[Name], Hooks>
    : Name extends "limits"
      ? Only<Options[Name], Limits>
      : Name extends "agents"
        ? OnlyInEach<Options[Name], Agent>
        : Name extends "permission"
          ? OnlyInEach<Options[Name], PermissionRule>
          : Name extends keyof EngineOptions
            ? unknown
            : never
}

const { Array: List, Boolean: Flag, Finite, NonEmptyString: Name, String: Text } = Schema

const someOf = (what: string, item: Shape): Shape =>
  List(item).check(
    Schema.makeFilter((all) => all.length > 0, { expected: `at least one ${what}, but the list is empty` }),
  )

const model = kind("a model, such as chatCompletions({ modelID }) or demoModel()", isModel)
const models = Schema.Union([someOf("model", model), model])
const modelOrName = kind("a model, or { providerID, modelID }", (value) => isModel(value) || Schema.is(ModelRef)(value))
const secret = kind("a string", (value) => typeof value === "string" || Redacted.isRedacted(value))
const toolGroup = kind("an AI SDK tool set or an effect/ai toolkit", isToolGroup)
const tool = kind("a tool, made by tool() or Tool.make()", (value) =>
  Predicate.hasProperty(value, "prepare") ? Predicate.isFunction(value.prepare) : isToolGroup(value),
)
const tools = Schema.Union([List(tool), toolGroup])

const texts = Schema.Record(Text, Schema.UndefinedOr(Text))
const mcpServer = Schema.Union([
  bag<RemoteMcpServer>({ url: Name, headers: Schema.Record(Text, Text), timeout: limit }, ["url"]),
  bag<LocalMcpServer>({ command: Schema.NonEmptyArray(Text), cwd: Text, env: texts, timeout: limit }, ["command"]),
])

const agents = someOf(
  "agent",
  Schema.Union([
    bag<Agent>(
      {
        name: Name,
        description: Text,
        mode: Schema.Literals(["primary", "subagent", "all"]),
        backend: withMethod("turn", "a backend"),
        prompt: Text,
        instructions: Schema.Union([Text, callback]),
        model: modelOrName,
        tools,
        mcp: Schema.Record(Text, mcpServer),
        permission: List(PermissionRule),
        steps: limit,
        delivery: Delivery,
        temperature: Finite,
        topP: Finite,
      },
      ["name"],
    ),
    kind("a ToolLoopAgent", isAiSdkAgent),
  ]),
)

const hooks: Record<keyof Hooks, Shape> = {
  beforeModel: callback,
  afterModel: callback,
  beforeTool: callback,
  afterTool: callback,
  onNotice: callback,
  onReply: callback,
}

/** An instance of a class may have fields of its own beside its hooks. */
const isInstanceWithHooks = (value: unknown): boolean => {
  if (!Predicate.isObject(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value))) return false
  const given = Object.keys(hooks).flatMap((name) => value[name] ?? [])
  return given.length > 0 && given.every(Predicate.isFunction)
}

const core: Record<keyof CoreOptions, Shape> = {
  workspace: Text,
  autoRecover: Flag,
  role: Schema.Literals(["web", "worker"]),
}

/** The options that have one form, whoever starts the engine. */
const common = {
  ...core,
  permission: List(PermissionRule),
  secrets: List(secret),
  budget: callback,
  hooks: Schema.Union([bag<Hooks>(hooks), kind("an instance with hooks", isInstanceWithHooks)]),
  limits: limitsShape,
  storage: layer,
  runState: layer,
  permissions: layer,
}

export const coreShape = bag<CoreOptions>(core)

export const engineShape = bag<EngineOptions>(
  {
    ...common,
    models: Schema.Union([models, layer]),
    tools: Schema.Union([tools, layer]),
    agents: Schema.Union([agents, callback, layer]),
    mcp: layer,
    control: layer,
    retryPolicy: layer,
    recovery: layer,
    compactor: layer,
    subagents: layer,
  },
  ["models"],
)

/** For a way of starting an engine that gives some options another form. */
export const optionShapes = {
  common,
  models,
  modelOrName,
  tools,
  agents,
  secret,
  hooks: bag<Hooks>(hooks),
  control: controlShapes,
  retry: retryShapes,
}
