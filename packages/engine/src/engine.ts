/** The core with a default for each port and rule. An option replaces one, and so does a layer provided from outside. */
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { InvalidInput, type StorageUnavailable } from "keelson/protocol"
import { Compactor } from "./compaction/compactor.js"
import { SessionControl } from "./control/session-control.js"
import { type CoreOptions, type CoreRequirements, layerCore } from "./core.js"
import { Limits, withDefaults } from "./domain/limits.js"
import { sameModel } from "./domain/model.js"
import { makeSecrets, Secrets } from "./domain/secrets.js"
import { check } from "./domain/shapes.js"
import type { Tool } from "./domain/tool.js"
import { toAgent } from "./foreign/agent.js"
import type { EffectToolkit, ToolkitNeeds } from "./foreign/toolkit.js"
import { type AnyTools, toTools } from "./foreign/tools.js"
import { coreShape, type EngineOptions, engineShape, type NoUnknown, optionShapes } from "./options.js"
import { Permissions } from "./permissions/permissions.js"
import { Agents, type AgentsFunction } from "./ports/agents.js"
import { HostHooks } from "./ports/host-hooks.js"
import { Journal } from "./ports/journal.js"
import { MemoryJournal } from "./ports/memory-journal.js"
import { type AgentOptions, type AnyAgent, listModels, nameModels } from "./ports/model-names.js"
import { Models } from "./ports/models.js"
import { Presence } from "./ports/presence.js"
import { Tools } from "./ports/tools.js"
import { Recovery } from "./recovery/recovery.js"
import { RetryPolicy } from "./retry/retry-policy.js"
import { RunState } from "./run-state/run-state.js"
import { Sessions } from "./sessions/sessions.js"
import { SubagentPolicy } from "./subagents/subagent-policy.js"
import { unresolvedAgent } from "./domain/agent.js"
import { toEffect } from "./domain/hooks.js"
import { AgentServers, noServers } from "./ports/agent-servers.js"

/** What a running engine provides. */
export type EngineServices = Sessions | Presence | CoreRequirements

const modelsLayer = <E>({ models, agents }: Pick<EngineOptions<E>, "models" | "agents">): Layer.Layer<Models, E> => {
  if ("stream" in models || "doStream" in models) return Models.layer(models)
  if (!("length" in models)) return models
  const held =
    typeof agents === "object" && "length" in agents ? agents.map((agent) => toAgent<AgentOptions>(agent).model) : []
  return Models.layer(...listModels(models, held))
}

/** Adds the models that only an agent holds, and has each agent name its own. */
const withOwnModels = <E>(agents: ReadonlyArray<AnyAgent> | Layer.Layer<Agents, E>) =>
  Layer.effectContext(
    Effect.gen(function* () {
      const models = yield* Models
      const service = yield* Agents
      const given = "length" in agents ? agents.map(toAgent<AgentOptions>) : service.all
      const named = nameModels(models.all, given)
      const own = named.all.slice(models.all.length)
      return Context.make(Models, {
        default: models.default,
        all: [...models.all, ...own],
        find: (ref) => own.find((model) => sameModel(model, ref)) ?? models.find(ref),
      }).pipe(
        Context.add(Agents, {
          all: Arr.isArrayNonEmpty(named.agents) ? named.agents : service.all,
          resolve: service.resolve?.bind(service),
          instructions: (directory) => service.instructions(directory),
        }),
      )
    }),
  ).pipe(Layer.provide("length" in agents ? Agents.layer() : agents))

/** Nothing is known of such agents until a session asks, so `all` has only a stand-in for the default. */
const agentsFrom = (ask: AgentsFunction): Layer.Layer<Agents> =>
  Layer.effect(
    Agents,
    Effect.map(Effect.context<never>(), (services) =>
      Agents.of({
        all: [{ name: unresolvedAgent }],
        instructions: () => Effect.succeed(""),
        resolve: (context) =>
          toEffect<ReadonlyArray<AnyAgent>, never>(ask(context)).pipe(
            Effect.tap((given) => Effect.sync(() => check("its result", optionShapes.agents, given))),
            // A server asks too, and lacks what the function requires.
            Effect.updateContext((own: Context.Context<never>) => Context.merge(services, own)),
          ),
      }),
    ),
  )

/** What the nearest running engine provides. One that is started inside it must not take its journal or its name. */
const Outer = Context.Reference<Context.Context<never>>("keelson/Outer", { defaultValue: Context.empty })

const both = (first: Secrets, second: Secrets): Secrets => ({
  hide: (text) => second.hide(first.hide(text)),
  screen: (text) => second.screen(first.screen(text)),
})

const overDefaults = <E, StorageError>(options: EngineOptions<E, StorageError>, around: Context.Context<never>) => {
  check("options", engineShape, options)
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
      onReply: hooks?.onReply?.bind(hooks),
      onNotice: hooks?.onNotice?.bind(hooks),
      budget,
    } satisfies Record<keyof HostHooks, unknown>),
    Layer.succeed(Limits, withDefaults(options.limits, provided(Limits))),
    Layer.succeed(Secrets, moreSecrets ? both(secrets, moreSecrets) : secrets),
  )
  const ports = Layer.mergeAll(
    Layer.provide(withOwnModels(typeof agents === "function" ? agentsFrom(agents) : agents), modelsLayer(options)),
    options.mcp ?? Layer.empty,
    Layer.isLayer(tools) ? (tools as Layer.Layer<Tools, E>) : Tools.layer(toTools(tools as AnyTools)),
    options.storage ?? Layer.merge(providedOr(Journal, MemoryJournal.layer), providedOr(Presence, Presence.layerAlone)),
  )
  const bringsServers = Array.isArray(agents) && agents.some(({ mcp = {} }) => Object.keys(mcp).length > 0)
  if (bringsServers && !options.mcp && !provided(AgentServers)) throw new InvalidInput({ message: noServers })
  if (options.permission?.length && (options.permissions ?? provided(Permissions)))
    throw new InvalidInput({ message: "permission: these rules would have no effect beside a Permissions layer." })
  const rules = Layer.mergeAll(
    options.control ?? providedOr(SessionControl, SessionControl.layer),
    options.runState ?? providedOr(RunState, RunState.layer),
    options.retryPolicy ?? providedOr(RetryPolicy, RetryPolicy.layer),
    options.compactor ?? providedOr(Compactor, Compactor.layer),
    options.subagents ?? providedOr(SubagentPolicy, SubagentPolicy.layer),
    options.recovery ?? providedOr(Recovery, Recovery.layer),
    options.permissions ?? providedOr(Permissions, Permissions.layer(options.permission)),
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
      : Part extends EffectToolkit<unknown>
        ? ToolkitNeeds<Part>
        : Part extends (...args: never) => infer Result
          ? Result extends Effect.Effect<unknown, unknown, infer R>
            ? R
            : never
          : never

/** The same for an option, its items, and the functions in either. */
export type NeedsOf<Option, Item = Option extends ReadonlyArray<infer One> ? One : Option> = Item extends
  | Layer.Layer<never, unknown, unknown>
  | Tool<unknown>
  | EffectToolkit<unknown>
  | ((...args: never) => unknown)
  ? NeedOf<Item>
  : Item extends object
    ? NeedOf<Item[keyof Item]> | (Item extends { readonly tools: ReadonlyArray<infer One> } ? NeedOf<One> : never)
    : never

export type ErrorsOf<Option> = Option extends Layer.Layer<never, infer E, unknown> ? E : never

/** An unknown or ill-typed option is a defect: the layer dies with an `InvalidInput` that names it. */
function layer<E = never, StorageError = never>(
  options: EngineOptions<E, StorageError>,
): Layer.Layer<EngineServices, E | StorageError | StorageUnavailable>
/** Whatever the tools, hooks, agents and layers require, the engine requires in turn. */
function layer<Options extends EngineOptions<unknown, unknown, unknown>>(
  options: Options & NoInfer<NoUnknown<Options>>,
): Layer.Layer<
  EngineServices,
  ErrorsOf<Options[keyof Options]> | StorageUnavailable,
  Exclude<NeedsOf<Options[keyof Options]>, Journal | Presence>
>
// All the engine's work runs in the context that the layer was built in, which then holds what is required.
function layer(options: EngineOptions<unknown, unknown>) {
  return Layer.unwrap(Effect.map(Effect.context<never>(), (around) => overDefaults(options, around)))
}

const checkedCore = (options: CoreOptions = {}) =>
  Layer.suspend(() => {
    check("options", coreShape, options)
    return layerCore(options)
  })

export const Engine = { layer, layerCore: checkedCore }
