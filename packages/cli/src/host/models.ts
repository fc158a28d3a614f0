/** Builds the `Models` service from the configured providers. */
import * as Layer from "effect/Layer"
import { type Model, Models, type Prices, sameModel } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import * as Adapters from "keelson/providers"
import type { Config, Provider } from "../config/config.js"
import type { Adapter } from "../config/protocols.js"
import { whyMissing } from "../config/providers.js"
import type { ModelConfig } from "../config/schema.js"

const adapters: Readonly<Record<Adapter, (options: Adapters.ModelOptions) => Model>> = Adapters

/** Options that OpenCode's configs spell differently from the request's body. */
const bodyNames = new Map([
  ["reasoningEffort", "reasoning_effort"],
  ["textVerbosity", "verbosity"],
])

const bodyOf = ({ id, options = {} }: ModelConfig) => ({
  ...Object.fromEntries(Object.entries(options).map(([name, value]) => [bodyNames.get(name) ?? name, value])),
  ...(id && { model: id }),
})

const pricesOf = ({ cost }: ModelConfig): Prices | undefined =>
  cost && { input: cost.input ?? 0, output: cost.output ?? 0, cacheRead: cost.cache_read, cacheWrite: cost.cache_write }

const makeModel = ({ adapter, options }: Provider, ref: ModelRef, model: ModelConfig = {}): Model =>
  adapters[adapter]({
    ...options,
    providerID: ref.providerID,
    modelID: ref.modelID,
    name: model.name,
    headers: { ...options.headers, ...model.headers },
    // Zero is how these files say "unknown".
    limit: model.limit && { context: model.limit.context || undefined, output: model.limit.output || undefined },
    prices: pricesOf(model),
    body: bodyOf(model),
  })

export const modelsLayer = (config: Config): Layer.Layer<Models> => {
  if (config.model === undefined) return Models.layer(Adapters.demoModel())
  const listed = Object.entries(config.provider).flatMap(([providerID, provider]) =>
    Object.entries(provider.models).map(([modelID, model]) => makeModel(provider, { providerID, modelID }, model)),
  )
  const unlisted = (ref: ModelRef): Model | undefined => {
    const provider = config.provider[ref.providerID]
    return provider && ref.modelID !== "" && !whyMissing(config.provider, ref) ? makeModel(provider, ref) : undefined
  }
  const among = (models: ReadonlyArray<Model>, ref: ModelRef) =>
    models.find((model) => sameModel(model, ref)) ?? unlisted(ref)
  const first = among(listed, config.model)
  const all = first ? [first, ...listed.filter((model) => model !== first)] : listed
  return Layer.succeed(Models, { default: config.model, all, find: (ref) => among(all, ref) })
}
