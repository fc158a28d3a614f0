/** Builds the `Models` service from the configured providers. */
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { type Model, Models, type Prices, sameModel } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import * as Adapters from "keelson/providers"
import type { Config, Provider } from "../config/config.js"
import { type Adapter, protocolOfVendor } from "../config/protocols.js"
import { whyMissing } from "../config/providers.js"
import type { ModelConfig } from "../config/provider-schema.js"

const adapters: Readonly<Record<Adapter, (options: Adapters.ModelOptions) => Model>> = Adapters

type Body = Readonly<Record<string, unknown>>

/** Where each protocol's body holds the options that OpenCode's configs spell differently. */
const bodyPaths: Readonly<Record<Adapter, Readonly<Record<string, string>>>> = {
  chatCompletions: { reasoningEffort: "reasoning_effort", textVerbosity: "verbosity" },
  openAIResponses: {
    reasoningEffort: "reasoning.effort",
    reasoningSummary: "reasoning.summary",
    textVerbosity: "text.verbosity",
    serviceTier: "service_tier",
    promptCacheKey: "prompt_cache_key",
  },
  anthropicMessages: {
    "thinking.budgetTokens": "thinking.budget_tokens",
    effort: "output_config.effort",
    reasoningEffort: "output_config.effort",
    cacheControl: "cache_control",
  },
}

const valueAt = (body: unknown, path: string): unknown =>
  path.split(".").reduce((value, name) => (Predicate.isObject(value) ? value[name] : undefined), body)

const withValue = (body: unknown, [name = "", ...rest]: ReadonlyArray<string>, value: unknown): Body => {
  const { [name]: old, ...others } = Predicate.isObject(body) ? body : {}
  const next = rest.length > 0 ? withValue(old, rest, value) : value
  return next === undefined ? others : { ...others, [name]: next }
}

const moved = (body: Body, [from, to]: readonly [string, string]): Body => {
  const value = valueAt(body, from)
  return value === undefined ? body : withValue(withValue(body, from.split("."), undefined), to.split("."), value)
}

const bodyOf = (adapter: Adapter, { id, options = {} }: ModelConfig): Body => ({
  ...Object.entries(bodyPaths[adapter]).reduce<Body>(moved, options),
  ...(id && { model: id }),
})

const pricesOf = ({ cost }: ModelConfig): Prices | undefined =>
  cost && { input: cost.input ?? 0, output: cost.output ?? 0, cacheRead: cost.cache_read, cacheWrite: cost.cache_write }

const makeModel = ({ adapter, options }: Provider, ref: ModelRef, model: ModelConfig): Model =>
  adapters[adapter]({
    ...options,
    providerID: ref.providerID,
    modelID: ref.modelID,
    name: model.name,
    headers: { ...options.headers, ...model.headers },
    // Zero is how these files say "unknown".
    limit: model.limit && { context: model.limit.context || undefined, output: model.limit.output || undefined },
    prices: pricesOf(model),
    body: bodyOf(adapter, model),
  })

export const modelsLayer = (config: Config): Layer.Layer<Models> => {
  if (config.model === undefined) return Models.layer(Adapters.demoModel())
  const listed = Object.entries(config.provider).flatMap(([providerID, provider]) =>
    Object.entries(provider.models).map(([modelID, model]) => makeModel(provider, { providerID, modelID }, model)),
  )
  const unlisted = (ref: ModelRef): Model | undefined => {
    const provider = config.provider[ref.providerID]
    if (!provider || ref.modelID === "" || whyMissing(config.provider, ref)) return undefined
    const context = protocolOfVendor(ref.providerID)?.vendor?.context
    return makeModel(provider, ref, context === undefined ? {} : { limit: { context } })
  }
  const among = (models: ReadonlyArray<Model>, ref: ModelRef) =>
    models.find((model) => sameModel(model, ref)) ?? unlisted(ref)
  const chosen = config.model
  const first = among(listed, chosen)
  // A vendor that lists no models still offers its default, so that a client can switch to it.
  const standIns = Object.entries(config.provider).flatMap(([providerID, { models }]) => {
    const modelID = protocolOfVendor(providerID)?.vendor?.model
    const needed = modelID && providerID !== chosen.providerID && Object.keys(models).length === 0
    return (needed && unlisted({ providerID, modelID })) || []
  })
  const all = [...(first ? [first] : []), ...listed.filter((model) => model !== first), ...standIns]
  return Layer.succeed(Models, { default: config.model, all, find: (ref) => among(all, ref) })
}
