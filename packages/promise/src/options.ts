/** The options of `open`: their types, their checks, and the engine's options that they stand for. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { NodeSettings } from "keelson/cluster"
import {
  type Agent,
  type AiSdkModel,
  aiSdkRef,
  type AnyModel,
  type CompactionRules,
  Compactor,
  type ControlOptions,
  type ControlRules,
  type EngineOptions,
  type FailureRule,
  type Hooks,
  type Limits,
  type Model,
  type Phrase,
  Recovery,
  type RetryOptions,
  RetryPolicy,
  sameModel,
  SessionControl,
  type Tool,
} from "keelson/engine"
import {
  Delivery,
  FailureTag,
  formatModelRef,
  Intent,
  InvalidInput,
  type ModelRef,
  PermissionRule,
} from "keelson/protocol"
import { aiSdkModel } from "keelson/providers"
import { bag, callback, check, count, duration, kind, modelRef, withMethod } from "./check.js"

export type Some<Rules> = { readonly [Name in keyof Rules]?: Rules[Name] | undefined }

export type Control = ControlOptions & Some<Omit<ControlRules, "judge">>
export type RecoveryOptions = Some<Recovery["Service"]>
/** With `auto: false`, a session is compacted only on request. */
export type CompactionOptions = Some<CompactionRules & { readonly auto: boolean }>
export type ClusterOptions = Omit<NodeSettings, "database">

/** An AI SDK model that stands for a model's name need not be listed in `model`. */
export type Named = ModelRef | AiSdkModel
export type AgentOptions = Omit<Agent, "model"> & { readonly model?: Named | undefined }
export type Retry = Omit<RetryOptions, "fallbacks"> & { readonly fallbacks?: ReadonlyArray<Named> | undefined }

/** The engine's options that take another form here. Any other is inherited, and must then be checked below. */
type Reshaped = "models" | "tools" | "agents" | "control" | "retryPolicy" | "recovery" | "compactor"

export interface Options extends Omit<EngineOptions<unknown, unknown>, Reshaped> {
  /** Of several, the first is the default. */
  readonly model: AnyModel | readonly [AnyModel, ...ReadonlyArray<AnyModel>]
  readonly tools?: ReadonlyArray<Tool> | undefined
  /** The first is the default. Without any, `builtinAgents`. */
  readonly agents?: readonly [AgentOptions, ...ReadonlyArray<AgentOptions>] | undefined
  /** A `postgres://` URL, or the path of a SQLite file. Without one, sessions are kept in memory. */
  readonly database?: string | undefined
  /** How messages are read: a `judge`, which may be an async function, `holds`, `phrases`, or whole rules. */
  readonly control?: Control | undefined
  readonly retry?: Retry | undefined
  readonly recovery?: RecoveryOptions | undefined
  readonly compaction?: CompactionOptions | undefined
  /** Makes this engine a node of the cluster that shares its PostgreSQL `database`. */
  readonly cluster?: ClusterOptions | undefined
}

const { Array: List, Boolean: Flag, Finite, NonEmptyString: Name, String: Text } = Schema

export const isAiSdk = (value: unknown): value is AiSdkModel => Predicate.hasProperty(value, "doStream")
const model = kind(
  "a model, such as chatCompletions({ modelID }) or demoModel()",
  (value) => isAiSdk(value) || (Predicate.hasProperty(value, "stream") && Predicate.isFunction(value.stream)),
)
const named = kind("{ providerID, modelID }", (value) => isAiSdk(value) || Schema.is(modelRef)(value))
const layer = kind("an Effect Layer", Layer.isLayer)
const secret = kind("a string", (value) => typeof value === "string" || Redacted.isRedacted(value))
const limit = Schema.Union([Schema.Int, kind("Infinity", (value) => value === Infinity)]).check(
  Schema.makeFilter((value) => Number(value) >= 0, { expected: "0 or more" }),
)

const agent = bag<Agent>(
  {
    name: Name,
    description: Text,
    mode: Schema.Literals(["primary", "subagent", "all"]),
    backend: withMethod("turn", "a backend"),
    prompt: Text,
    instructions: Schema.Union([Text, callback]),
    model: named,
    permission: List(PermissionRule),
    steps: limit,
    delivery: Delivery,
    temperature: Finite,
    topP: Finite,
  },
  ["name"],
)

const shape = bag<Options>(
  {
    model: Schema.Union([Schema.NonEmptyArray(model), model]),
    tools: List(withMethod("prepare", "a tool, made by tool()")),
    agents: Schema.NonEmptyArray(agent),
    database: Name,
    workspace: Text,
    autoRecover: Flag,
    permission: List(PermissionRule),
    secrets: List(secret),
    budget: callback,
    hooks: bag<Hooks>({
      beforeModel: callback,
      afterModel: callback,
      beforeTool: callback,
      afterTool: callback,
      onNotice: callback,
    }),
    limits: bag<Limits>({
      requestBytes: limit,
      importBytes: limit,
      jsonDepth: limit,
      waitingInputs: limit,
      toolOutputBytes: limit,
      subagentDepth: limit,
      stepsPerTurn: limit,
      subscriberBytes: limit,
      hookMs: limit,
      replyCharacters: limit,
      replyParts: limit,
      parallelCalls: limit,
      modelCalls: limit,
    }),
    control: bag<Control>({
      phrases: List(bag<Phrase>({ phrase: Name, intent: Intent }, ["phrase", "intent"])),
      holds: Flag,
      judge: Schema.Union([Schema.Literal(false), callback, named]),
      intent: callback,
      objective: callback,
      openingReminder: callback,
      afterReply: callback,
      render: callback,
    }),
    retry: bag<RetryOptions>({
      attempts: Schema.Union([count, kind("Infinity", (value) => value === Infinity)]),
      base: duration,
      cap: duration,
      fallbacks: List(named),
      parkOnQuota: Flag,
      rules: List(
        bag<FailureRule>({ name: Name, when: callback, is: FailureTag, advice: Text }, ["name", "when", "is"]),
      ),
    }),
    recovery: bag<RecoveryOptions>({ serves: callback, judge: callback, mayRepeat: callback }),
    compaction: bag<CompactionOptions>({ auto: Flag, due: callback, request: callback }),
    cluster: bag<ClusterOptions>({ listen: Schema.Struct({ host: Name, port: Schema.Int }), secret }, ["listen"]),
    storage: layer,
    runState: layer,
    permissions: layer,
  },
  ["model"],
)

const refOf = (model: Named): ModelRef => (isAiSdk(model) ? aiSdkRef(model) : model)
export const toModel = (model: AnyModel): Model => (isAiSdk(model) ? aiSdkModel(model) : model)

export const modelsOf = ({ model, agents, retry }: Options): Arr.NonEmptyReadonlyArray<Model> => {
  const listed = Arr.map("length" in model ? model : Arr.of(model), toModel)
  const others = [...(agents ?? []).map((agent) => agent.model), ...(retry?.fallbacks ?? [])].filter(isAiSdk)
  return Arr.dedupeWith(Arr.appendAll(listed, others.map(toModel)), sameModel)
}

/** What is wrong with options that are each well formed, if anything. */
const conflicts: ReadonlyArray<(options: Options) => string | false | undefined> = [
  ({ storage, database, cluster }) => storage && database && !cluster && "storage: give it or database, not both.",
  ({ cluster, runState }) => cluster && runState && "runState: a cluster has its own.",
  ({ cluster, database = "" }) => cluster && !isPostgres(database) && "database: a cluster needs a postgres:// URL.",
  ({ compaction }) => compaction?.auto === false && compaction.due && "compaction.due: auto is false.",
  (options) => {
    const models = modelsOf(options)
    const unknown = options.retry?.fallbacks?.map(refOf).find((ref) => !models.some((known) => sameModel(known, ref)))
    return unknown && `retry.fallbacks: ${formatModelRef(unknown)} is not listed in model.`
  },
]

export const isPostgres = (database: string): boolean => /^postgres(ql)?:\/\//i.test(database)

/** A rule that is present but undefined keeps its default. */
const over = <Rules extends object>(defaults: Rules, given: Some<NoInfer<Rules>> = {}): Rules => ({
  ...defaults,
  ...Object.fromEntries(Object.entries(given).filter(([, rule]) => rule !== undefined)),
})

const controlLayer = ({ phrases, holds, judge, ...rules }: Control = {}) =>
  Layer.effect(
    SessionControl,
    Effect.map(Effect.service(SessionControl), (defaults) => over(defaults, rules)),
  ).pipe(Layer.provide(SessionControl.layerWith({ phrases, holds, judge: isAiSdk(judge) ? aiSdkModel(judge) : judge })))

const compactorLayer = ({ auto = true, due, request }: CompactionOptions = {}) =>
  Layer.succeed(Compactor, over(Compactor.defaults, { due: auto ? due : () => false, request }))

/** Throws `InvalidInput` for a bad option. It opens nothing: `database` and `cluster` are for the caller to act on. */
export const toEngineOptions = (options: Options): EngineOptions<unknown, unknown> => {
  check("options", shape, options)
  const conflict = conflicts.map((find) => find(options)).find(Boolean)
  if (conflict) throw new InvalidInput({ message: conflict })
  const { model: _model, agents, database: _, cluster, control, retry = {}, recovery, compaction, ...same } = options
  // Any node of a cluster takes any run, wherever it began.
  const usualRecovery = cluster ? { ...Recovery.defaults, serves: () => true } : Recovery.defaults
  return {
    ...same,
    models: modelsOf(options),
    agents: agents && Arr.map(agents, (agent) => ({ ...agent, model: agent.model && refOf(agent.model) })),
    control: controlLayer(control),
    retryPolicy: RetryPolicy.layerWith({ ...retry, fallbacks: retry.fallbacks?.map(refOf) }),
    recovery: Layer.succeed(Recovery, over(usualRecovery, recovery)),
    compactor: compactorLayer(compaction),
  }
}
