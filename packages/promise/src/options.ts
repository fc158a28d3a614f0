/** The options of `open`: their types, their checks, and the engine's options that they stand for. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { NodeSettings } from "keelson/cluster"
import {
  type AgentOptions,
  type AgentsFunction,
  type AiSdkModel,
  type McpPoolOptions,
  type AnyAgent,
  type AnyModel,
  type AnyTools,
  type CompactionRules,
  Compactor,
  type ControlOptions,
  type ControlRules,
  type EngineOptions,
  type Model,
  type ModelOrName,
  Recovery,
  type RetryOptions,
  RetryPolicy,
  SessionControl,
  type SomeRules,
  SubagentPolicy,
  type SubagentRules,
} from "keelson/engine"
import { InvalidInput } from "keelson/protocol"
import { listModels, nameModels, optionShapes, sameModel, Shapes, toAgent, toTools } from "#internal/engine"
import { formatModelRef } from "#internal/protocol"
import { bag, callback, check, count } from "./check.js"

export type { AgentOptions, AgentsContext, AgentsFunction } from "keelson/engine"
export { toModel } from "#internal/engine"

export type Control = ControlOptions & SomeRules<Omit<ControlRules, "judge" | "patienceMs">>
export type RecoveryOptions = SomeRules<Recovery["Service"]>
/** With `auto: false`, a session is compacted only on request. */
export type CompactionOptions = SomeRules<CompactionRules & { readonly auto: boolean }>
export type SubagentOptions = SomeRules<SubagentRules>
export type ClusterOptions = Omit<NodeSettings, "database">

/** A model that is given in place of a name need not be listed in `model`. */
export type Named = ModelOrName
export type Retry = Omit<RetryOptions, "fallbacks"> & { readonly fallbacks?: ReadonlyArray<Named> | undefined }

/** The engine's options that take another form here. Any other is inherited, and must then be checked below. */
type Reshaped =
  | "models"
  | "tools"
  | "agents"
  | "mcp"
  | "control"
  | "retryPolicy"
  | "recovery"
  | "compactor"
  | "subagents"

export interface Options extends Omit<EngineOptions<unknown, unknown>, Reshaped> {
  /** Of several, the first is the default. */
  readonly model: AnyModel | ReadonlyArray<AnyModel>
  readonly tools?: AnyTools | undefined
  /** The first is the default. Without any, `builtinAgents`. */
  readonly agents?: ReadonlyArray<AnyAgent> | AgentsFunction | undefined
  /** What the MCP servers of agents may do. */
  readonly mcp?: McpPoolOptions | undefined
  /** A `postgres://` URL, or the path of a SQLite file. Without one, sessions are kept in memory. */
  readonly database?: string | undefined
  /** How messages are read: a `judge`, which may be an async function, `holds`, `patience`, `phrases`, or whole rules. */
  readonly control?: Control | undefined
  readonly retry?: Retry | undefined
  readonly recovery?: RecoveryOptions | undefined
  readonly compaction?: CompactionOptions | undefined
  readonly subagents?: SubagentOptions | undefined
  /** An `open` with the same name closes this engine first, so that a module which is loaded again leaks nothing. */
  readonly name?: string | undefined
  /** @deprecated Engines that share a PostgreSQL `database` act as one without it. */
  readonly cluster?: ClusterOptions | undefined
}

const { Array: List, Boolean: Flag, NonEmptyString: Name } = Schema

export const isAiSdk = (value: unknown): value is AiSdkModel => Predicate.hasProperty(value, "doStream")
const { common, models, modelOrName: named, tools, agents, secret } = optionShapes

const shape = bag<Options>(
  {
    ...common,
    model: models,
    tools,
    agents: Schema.Union([agents, callback]),
    mcp: bag<McpPoolOptions>({ allowPrivate: List(Name), allowCommands: Flag, idleMs: count }),
    database: Name,
    control: bag<Control>({
      ...optionShapes.control,
      intent: callback,
      holdsCalls: callback,
      heldResult: callback,
      objective: callback,
      openingReminder: callback,
      afterReply: callback,
      render: callback,
    }),
    retry: bag<RetryOptions>({ ...optionShapes.retry, fallbacks: List(named) }),
    recovery: bag<RecoveryOptions>({
      serves: callback,
      measure: callback,
      judge: callback,
      mayRepeat: callback,
      resumeNote: callback,
    }),
    compaction: bag<CompactionOptions>({ auto: Flag, due: callback, keep: callback, request: callback }),
    subagents: bag<SubagentOptions>({ target: callback }),
    cluster: bag<ClusterOptions>({ listen: Schema.Struct({ host: Name, port: Schema.Int }), secret }),
    name: Name,
  },
  ["model"],
)

const withNames = ({ model, agents: given, retry }: Options) => {
  const agents = typeof given === "function" ? undefined : given?.map(toAgent<AgentOptions>)
  const held = [...(agents ?? []).map((agent) => agent.model), ...(retry?.fallbacks ?? [])]
  const listed = listModels("length" in model ? model : [model], held)
  const { all, ...names } = nameModels(listed, agents ?? [], retry?.fallbacks)
  return { ...names, models: Arr.isArrayNonEmpty(all) ? all : listed }
}

/** Loaded only if an agent may have a server, to keep start-up short. */
const poolFor = ({ agents, mcp }: Options) =>
  typeof agents === "function" || agents?.some((agent) => "mcp" in agent && agent.mcp)
    ? Layer.unwrap(Effect.promise(async () => (await import("keelson/tools")).mcpPoolLayer(mcp)))
    : undefined

export const modelsOf = (options: Options): Arr.NonEmptyReadonlyArray<Model> => withNames(options).models

/** What is wrong with options that are each well formed, if anything. */
const conflicts: ReadonlyArray<(options: Options) => string | false | undefined> = [
  ({ storage, database, cluster }) => storage && database && !cluster && "storage: give it or database, not both.",
  ({ cluster, runState }) => cluster && runState && "runState: a cluster has its own.",
  ({ cluster, database = "" }) => cluster && !isPostgres(database) && "database: a cluster needs a postgres:// URL.",
  ({ role, database, storage }) =>
    role === "web" && !database && !storage && "role: a web engine needs a database that a worker shares.",
  ({ compaction }) => compaction?.auto === false && compaction.due && "compaction.due: auto is false.",
  (options) => {
    const { models, fallbacks } = withNames(options)
    const unknown = fallbacks.find((ref) => !models.some((known) => sameModel(known, ref)))
    return unknown && `retry.fallbacks: ${formatModelRef(unknown)} is not listed in model.`
  },
]

export const isPostgres = (database: string): boolean => /^postgres(ql)?:\/\//i.test(database)

/** A host that brings its own `runState` decides for itself who owns a run. */
export const isNode = ({ database = "", runState }: Options): boolean => isPostgres(database) && !runState

const { overriding } = Shapes

const controlLayer = ({ phrases, holds, patience, judge, ...rules }: Control = {}) =>
  Layer.effect(
    SessionControl,
    Effect.map(Effect.service(SessionControl), (defaults) => overriding("control", defaults, rules)),
  ).pipe(Layer.provide(SessionControl.layerWith({ phrases, holds, patience, judge })))

/** Throws `InvalidInput` for a bad option. It opens nothing: `database` and `cluster` are for the caller to act on. */
export const toEngineOptions = (options: Options): EngineOptions<unknown, unknown> => {
  check("options", shape, options)
  const conflict = conflicts.map((find) => find(options)).find(Boolean)
  if (conflict) throw new InvalidInput({ message: conflict })
  const {
    model: _model,
    agents,
    database: _,
    name: _name,
    cluster: _cluster,
    control,
    retry = {},
    recovery,
    compaction,
    ...same
  } = options
  const { models, agents: namedAgents, fallbacks } = withNames(options)
  // Any node of a cluster takes any run, wherever it began.
  const usualRecovery = isNode(options) ? { ...Recovery.defaults, serves: () => true } : Recovery.defaults
  return {
    ...same,
    tools: same.tools && toTools(same.tools),
    models,
    agents: Arr.isArrayNonEmpty(namedAgents) ? namedAgents : typeof agents === "function" ? agents : undefined,
    mcp: poolFor(options),
    control: controlLayer(control),
    retryPolicy: RetryPolicy.layerWith({ ...retry, fallbacks }),
    recovery: Layer.succeed(Recovery, overriding("recovery", usualRecovery, recovery ?? {})),
    compactor: Compactor.layerWith(compaction ?? {}),
    subagents: SubagentPolicy.layerWith(options.subagents ?? {}),
  }
}
