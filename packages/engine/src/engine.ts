/** The core with a default for each port and rule. An option replaces one, and so does a layer provided from outside. */
import type * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { PermissionRule, StorageUnavailable } from "keelson/protocol"
import type { AnyModel } from "./ai-sdk/model.js"
import { Compactor } from "./compaction/compactor.js"
import { SessionControl } from "./control/session-control.js"
import { type CoreOptions, type CoreRequirements, layerCore } from "./core.js"
import type { Agent } from "./domain/agent.js"
import type { Budget, Hooks } from "./domain/hooks.js"
import { Limits, withDefaults } from "./domain/limits.js"
import { makeSecrets, Secrets } from "./domain/secrets.js"
import type { Tool } from "./domain/tool.js"
import { Permissions } from "./permissions/permissions.js"
import { Agents } from "./ports/agents.js"
import { HostHooks } from "./ports/host-hooks.js"
import { Journal } from "./ports/journal.js"
import { MemoryJournal } from "./ports/memory-journal.js"
import { Models } from "./ports/models.js"
import { Presence } from "./ports/presence.js"
import { Tools } from "./ports/tools.js"
import { Recovery } from "./recovery/recovery.js"
import { RetryPolicy } from "./retry/retry-policy.js"
import { RunState } from "./run-state/run-state.js"
import { Sessions } from "./sessions/sessions.js"

export interface EngineOptions<E = never, StorageError = never, R = never> extends CoreOptions {
  /** The first is the default. */
  readonly models: AnyModel | Arr.NonEmptyReadonlyArray<AnyModel> | Layer.Layer<Models, E, R>
  readonly tools?: ReadonlyArray<Tool<R>> | Layer.Layer<Tools, E, R> | undefined
  readonly hooks?: Hooks<R> | undefined
  readonly budget?: Budget<R> | undefined
  /** The first is the default. Defaults to `builtinAgents`. */
  readonly agents?: Arr.NonEmptyReadonlyArray<Agent<R>> | Layer.Layer<Agents, E, R> | undefined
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
  readonly permissions?: Layer.Layer<Permissions, E, R> | undefined
}

/** What a running engine provides. */
export type EngineServices = Sessions | Presence | CoreRequirements

const modelsLayer = <E>(models: EngineOptions<E>["models"]): Layer.Layer<Models, E> => {
  if ("stream" in models || "doStream" in models) return Models.layer(models)
  return "length" in models ? Models.layer(...models) : models
}

/** What the nearest running engine provides. One that is started inside it must not take its journal or its name. */
const Outer = Context.Reference<Context.Context<never>>("keelson/Outer", { defaultValue: Context.empty })

const both = (first: Secrets, second: Secrets): Secrets => ({
  hide: (text) => second.hide(first.hide(text)),
  screen: (text) => second.screen(first.screen(text)),
})

const overDefaults = <E, StorageError>(options: EngineOptions<E, StorageError>, around: Context.Context<never>) => {
  const outer = Context.get(around, Outer)
  const provided = <I, S>(key: Context.Key<I, S>): S | undefined => {
    const service = Context.getOrUndefined(around, key)
    return service === Context.getOrUndefined(outer, key) ? undefined : service
  }
  const providedOr = <I, S, R>(
    key: Context.Key<I, S>,
    fallback: Layer.Layer<I, never, R>,
  ): Layer.Layer<I, never, R> => {
    const service = provided(key)
    // Fresh, because two engines in one program must not share a journal or an owner's name.
    return service === undefined ? Layer.fresh(fallback) : Layer.succeed(key, service)
  }
  const { tools = providedOr(Tools, Tools.layer([])), agents = providedOr(Agents, Agents.layer()) } = options
  const [secrets, moreSecrets] = [makeSecrets(options.secrets ?? []), provided(Secrets)]
  const { hooks = provided(HostHooks), budget = provided(HostHooks)?.budget } = options
  const settings = Layer.mergeAll(
    Layer.succeed(HostHooks, {
      // Named one by one, so that the methods of a class count too.
      beforeModel: hooks?.beforeModel?.bind(hooks),
      afterModel: hooks?.afterModel?.bind(hooks),
      beforeTool: hooks?.beforeTool?.bind(hooks),
      afterTool: hooks?.afterTool?.bind(hooks),
      onNotice: hooks?.onNotice?.bind(hooks),
      budget,
    } satisfies Record<keyof HostHooks, unknown>),
    Layer.succeed(Limits, withDefaults(options.limits, provided(Limits))),
    Layer.succeed(Secrets, moreSecrets ? both(secrets, moreSecrets) : secrets),
  )
  const ports = Layer.mergeAll(
    modelsLayer(options.models),
    "length" in tools ? Tools.layer(tools) : tools,
    "length" in agents ? Agents.layer(agents) : agents,
    options.storage ?? Layer.merge(providedOr(Journal, MemoryJournal.layer), providedOr(Presence, Presence.layerAlone)),
  )
  const overruled = options.permission?.length && (options.permissions ?? provided(Permissions))
  const rules = Layer.mergeAll(
    options.control ?? providedOr(SessionControl, SessionControl.layer),
    options.runState ?? providedOr(RunState, RunState.layer),
    options.retryPolicy ?? providedOr(RetryPolicy, RetryPolicy.layer),
    options.compactor ?? providedOr(Compactor, Compactor.layer),
    options.recovery ?? providedOr(Recovery, Recovery.layer),
    options.permissions ?? providedOr(Permissions, Permissions.layer(options.permission)),
    overruled
      ? Layer.effectDiscard(
          Effect.logWarning("permission: these rules have no effect, because a Permissions layer is given."),
        )
      : Layer.empty,
  )
  return Layer.merge(layerCore(options), Layer.effect(Outer, Effect.context<never>())).pipe(
    Layer.provideMerge(rules),
    Layer.provideMerge(ports),
    Layer.provideMerge(settings),
  )
}

/** What a layer, a tool or a function that gives an Effect requires. */
export type NeedOf<Part> =
  Part extends Layer.Layer<never, unknown, infer R>
    ? R
    : Part extends Tool<infer R>
      ? R
      : Part extends (...args: never) => infer Result
        ? Result extends Effect.Effect<unknown, unknown, infer R>
          ? R
          : never
        : never

/** The same for an option, its items, and the functions in either. */
export type NeedsOf<Option, Item = Option extends ReadonlyArray<infer One> ? One : Option> = Item extends
  | Layer.Layer<never, unknown, unknown>
  | Tool<unknown>
  | ((...args: never) => unknown)
  ? NeedOf<Item>
  : Item extends object
    ? NeedOf<Item[keyof Item]>
    : never

export type ErrorsOf<Option> = Option extends Layer.Layer<never, infer E, unknown> ? E : never

function layer<E = never, StorageError = never>(
  options: EngineOptions<E, StorageError>,
): Layer.Layer<EngineServices, E | StorageError | StorageUnavailable>
/** Whatever the tools, hooks, agents and layers require, the engine requires in turn. */
function layer<Options extends EngineOptions<unknown, unknown, unknown>>(
  options: Options,
): Layer.Layer<
  EngineServices,
  ErrorsOf<Options[keyof Options]> | StorageUnavailable,
  Exclude<NeedsOf<Options[keyof Options]>, Journal | Presence>
>
// All the engine's work runs in the context that the layer was built in, which then holds what is required.
function layer(options: EngineOptions<unknown, unknown>) {
  return Layer.unwrap(Effect.map(Effect.context<never>(), (around) => overDefaults(options, around)))
}

export const Engine = { layer, layerCore }
