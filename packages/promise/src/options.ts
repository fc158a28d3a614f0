/** The options of `open`: their types, their checks, and the engine's options that they stand for. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { NodeSettings } from "keelson/cluster"
import {
  type Agent,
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
import { Delivery, FailureTag, formatModelRef, Intent, InvalidInput, PermissionRule } from "keelson/protocol"
import { bag, callback, check, count, duration, kind, modelRef, withMethod } from "./check.js"

type Some<Rules> = { readonly [Name in keyof Rules]?: Rules[Name] | undefined }

export type Control = ControlOptions & Some<Omit<ControlRules, "judge">>
export type RecoveryOptions = Some<Recovery["Service"]>
/** With `auto: false`, a session is compacted only on request. */
export type CompactionOptions = Some<CompactionRules & { readonly auto: boolean }>
export type ClusterOptions = Omit<NodeSettings, "database">

/** The engine's options that take another form here. Any other is inherited, and must then be checked below. */
type Reshaped = "models" | "tools" | "agents" | "control" | "retryPolicy" | "recovery" | "compactor"

export interface Options extends Omit<EngineOptions<unknown, unknown>, Reshaped> {
  /** Of several, the first is the default. */
  readonly model: Model | readonly [Model, ...ReadonlyArray<Model>]
  readonly tools?: ReadonlyArray<Tool> | undefined
  /** The first is the default. Without any, `builtinAgents`. */
  readonly agents?: readonly [Agent, ...ReadonlyArray<Agent>] | undefined
  /** A `postgres://` URL, or the path of a SQLite file. Without one, sessions are kept in memory. */
  readonly database?: string | undefined
  /** How messages are read: a `judge`, which may be an async function, `holds`, `phrases`, or whole rules. */
  readonly control?: Control | undefined
  readonly retry?: RetryOptions | undefined
  readonly recovery?: RecoveryOptions | undefined
  readonly compaction?: CompactionOptions | undefined
  /** Makes this engine a node of the cluster that shares its PostgreSQL `database`. */
  readonly cluster?: ClusterOptions | undefined
}

const { Array: List, Boolean: Flag, Finite, NonEmptyString: Name, String: Text } = Schema

const model = withMethod("stream", "a model, such as chatCompletions({ modelID }) or demoModel()")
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
    model: modelRef,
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
      jsonDepth: limit,
      waitingInputs: limit,
      toolOutputBytes: limit,
      subagentDepth: limit,
      stepsPerTurn: limit,
      subscriberBytes: limit,
      hookMs: limit,
    }),
    control: bag<Control>({
      phrases: List(bag<Phrase>({ phrase: Name, intent: Intent }, ["phrase", "intent"])),
      holds: Flag,
      judge: Schema.Union([Schema.Literal(false), callback, modelRef]),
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
      fallbacks: List(modelRef),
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

/** What is wrong with options that are each well formed, if anything. */
const conflicts: ReadonlyArray<(options: Options) => string | false | undefined> = [
  ({ storage, database, cluster }) => storage && database && !cluster && "storage: give it or database, not both.",
  ({ cluster, runState }) => cluster && runState && "runState: a cluster has its own.",
  ({ cluster, database = "" }) => cluster && !isPostgres(database) && "database: a cluster needs a postgres:// URL.",
  ({ compaction }) => compaction?.auto === false && compaction.due && "compaction.due: auto is false.",
  ({ model, retry }) => {
    const unknown = retry?.fallbacks?.find((ref) => ![model].flat().some((known) => sameModel(known, ref)))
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
  ).pipe(Layer.provide(SessionControl.layerWith({ phrases, holds, judge })))

const compactorLayer = ({ auto = true, due, request }: CompactionOptions = {}) =>
  Layer.succeed(Compactor, over(Compactor.defaults, { due: auto ? due : () => false, request }))

/** Throws `InvalidInput` for a bad option. It opens nothing: `database` and `cluster` are for the caller to act on. */
export const toEngineOptions = (options: Options): EngineOptions<unknown, unknown> => {
  check("options", shape, options)
  const conflict = conflicts.map((find) => find(options)).find(Boolean)
  if (conflict) throw new InvalidInput({ message: conflict })
  const { model: models, database: _, cluster, control, retry = {}, recovery, compaction, ...same } = options
  // Any node of a cluster takes any run, wherever it began.
  const usualRecovery = cluster ? { ...Recovery.defaults, serves: () => true } : Recovery.defaults
  return {
    ...same,
    models,
    control: controlLayer(control),
    retryPolicy: RetryPolicy.layerWith(retry),
    recovery: Layer.succeed(Recovery, over(usualRecovery, recovery)),
    compactor: compactorLayer(compaction),
  }
}
