/** Puts an engine together from a host's ports and the default layers, any of which may be replaced. */
import type * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { PermissionRule, StorageUnavailable } from "keelson/protocol"
import { Compactor } from "./compaction/compactor.js"
import { SessionControl } from "./control/session-control.js"
import { Limits, withDefaults } from "./limits.js"
import { Permissions } from "./permissions/permissions.js"
import { type Agent, Agents } from "./ports/agents.js"
import type { Journal } from "./ports/journal.js"
import { MemoryJournal } from "./ports/memory-journal.js"
import { type Model, Models } from "./ports/models.js"
import { Presence } from "./ports/presence.js"
import type { Tool } from "./ports/tool.js"
import { Tools } from "./ports/tools.js"
import { Recovery } from "./recovery/recovery.js"
import { RetryPolicy } from "./retry/retry-policy.js"
import { RunState } from "./run-state/run-state.js"
import { type RuntimeOptions, startRuntime } from "./runtime/runtime.js"
import { makeSecrets, Secrets } from "./secrets.js"
import { makeAnswering } from "./sessions/answering.js"
import { makeManaging } from "./sessions/managing.js"
import { makePortable } from "./sessions/portable.js"
import { makePrompting } from "./sessions/prompting.js"
import { makeReading } from "./sessions/reading.js"
import { Sessions } from "./sessions/sessions.js"

export interface EngineOptions<E = never, StorageError = never> extends RuntimeOptions {
  /** The first is the default. */
  readonly models: Model | Arr.NonEmptyReadonlyArray<Model> | Layer.Layer<Models, E>
  readonly tools?: ReadonlyArray<Tool> | Layer.Layer<Tools, E> | undefined
  /** The first is the default. Defaults to `builtinAgents`. */
  readonly agents?: Arr.NonEmptyReadonlyArray<Agent> | Layer.Layer<Agents, E> | undefined
  /** Defaults to memory, which keeps nothing after the engine stops. */
  readonly storage?: Layer.Layer<Journal | Presence, StorageError> | undefined
  /** The host's rules. By default everything is allowed, but the shell and paths outside the directory must ask. */
  readonly permission?: ReadonlyArray<PermissionRule> | undefined
  readonly limits?: Partial<Limits> | undefined
  /** Values, such as API keys, that must never be stored. */
  readonly secrets?: ReadonlyArray<string> | undefined
  readonly control?: Layer.Layer<SessionControl, E> | undefined
  readonly runState?: Layer.Layer<RunState, E, Presence | Journal> | undefined
  readonly retryPolicy?: Layer.Layer<RetryPolicy, E> | undefined
  readonly recovery?: Layer.Layer<Recovery, E> | undefined
  readonly compactor?: Layer.Layer<Compactor, E> | undefined
  readonly permissions?: Layer.Layer<Permissions, E> | undefined
}

/** What a running engine provides. */
export type EngineServices =
  | Sessions
  | SessionControl
  | RunState
  | RetryPolicy
  | Recovery
  | Permissions
  | Compactor
  | Journal
  | Presence
  | Models
  | Tools
  | Agents

const modelsLayer = <E>(models: EngineOptions<E>["models"]): Layer.Layer<Models, E> => {
  if ("stream" in models) return Models.layer(models)
  return "length" in models ? Models.layer(...models) : models
}

const sessionsLayer = (options: RuntimeOptions) =>
  Layer.effect(
    Sessions,
    Effect.map(startRuntime(options), (services) => ({
      ...makeManaging(services),
      ...makePrompting(services),
      ...makeAnswering(services),
      ...makeReading(services),
      ...makePortable(services),
    })),
  )

const layer = <E = never, StorageError = never>(
  options: EngineOptions<E, StorageError>,
): Layer.Layer<EngineServices, E | StorageError | StorageUnavailable> => {
  const { tools = [], agents } = options
  const settings = Layer.mergeAll(
    Layer.succeed(Limits, withDefaults(options.limits)),
    Layer.succeed(Secrets, makeSecrets(options.secrets ?? [])),
  )
  const ports = Layer.mergeAll(
    modelsLayer(options.models),
    "length" in tools ? Tools.layer(tools) : tools,
    agents === undefined || "length" in agents ? Agents.layer(agents) : agents,
    options.storage ?? Layer.fresh(Layer.merge(MemoryJournal.layer, Presence.layerAlone)),
  )
  // Fresh, because two engines in one program must not share an owner's name or each other's secrets.
  const rules = Layer.mergeAll(
    options.control ?? SessionControl.layer,
    options.runState ?? Layer.fresh(RunState.layer),
    options.retryPolicy ?? Layer.fresh(RetryPolicy.layer),
    options.compactor ?? Compactor.layer,
    options.recovery ?? Recovery.layer,
    options.permissions ?? Permissions.layer(options.permission),
  )
  return sessionsLayer(options).pipe(Layer.provideMerge(rules), Layer.provideMerge(ports), Layer.provideMerge(settings))
}

export const Engine = { layer }
