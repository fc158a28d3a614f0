/** A model from an AI SDK provider package in the project. The package is loaded at the first call. */
import { createRequire } from "node:module"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { type AiSdkModel, type AiSdkOptions, fromAiSdk, Limits, type Model } from "keelson/engine"
import { aiSdkFacts, aiSdkRef, Catalog, ReplyMeter } from "#internal/engine"
import type { Failure, ModelRef } from "keelson/protocol"
import { guardOllama } from "#internal/providers"
import type { ModelConfig, Provider } from "../config/provider-schema.js"
import { boundedFetch } from "./bounded-fetch.js"

type Factory = (settings: object) => { readonly languageModel?: (id: string) => AiSdkModel } | undefined

/** Where a package reads its `providerOptions`, if not under its provider's id. */
const optionKeys: Readonly<Record<string, ReadonlyArray<string>>> = {
  "amazon-bedrock": ["bedrock"],
  azure: ["azure", "openai"],
  "google-vertex": ["vertex", "google"],
}

const load = async (npm: string, folder: string, settings: object, id: string): Promise<AiSdkModel> => {
  const file = createRequire(join(folder, "package.json")).resolve(npm)
  const exported = (await import(pathToFileURL(file).href)) as Readonly<Record<string, unknown>>
  for (const [name, create] of Object.entries(exported)) {
    if (!/^create[A-Z]/.test(name) || !Predicate.isFunction(create)) continue
    const model = (create as Factory)(settings)?.languageModel?.(id)
    if (model) return model
  }
  throw new Error("it exports no create… function that gives an AI SDK provider")
}

export const packageModel = (
  { npm, options: { baseURL, timeout, chunkTimeout, ...settings } }: Provider,
  folder: string,
  config: ModelConfig,
  stated: AiSdkOptions & ModelRef,
): Model => {
  const id = config.id || stated.modelID
  const facts = { ...stated, ...aiSdkFacts(stated, id) }
  const make = async (limits: Limits) => {
    const fetch = boundedFetch(ReplyMeter.responseLimit(limits))
    const model = await load(npm, folder, { ...settings, ...(baseURL && { baseURL }), fetch }, id)
    const { providerID } = aiSdkRef(model)
    const keys = npm.endsWith("/anthropic") ? ["anthropic"] : (optionKeys[providerID] ?? [providerID])
    const providerOptions = Object.fromEntries(keys.map((key) => [key, config.options ?? {}]))
    return fromAiSdk(model, { ...facts, timeout, chunkTimeout, headers: config.headers, providerOptions })
  }
  let made: Model | undefined
  const loaded = Limits.use((limits) =>
    Effect.tryPromise({
      try: async () => (made ??= await make(limits)),
      catch: (error): Failure => ({
        _tag: "InvalidRequest",
        stage: "request",
        message: `${npm} could not be loaded: ${error instanceof Error ? error.message : String(error)}`,
        advice: `Check the npm and the options of provider.${stated.providerID}.`,
      }),
    }),
  )
  const fitted = config.temperature === false && { temperature: undefined }
  const stream: Model["stream"] = (request) =>
    Stream.unwrap(Effect.map(loaded, (model) => model.stream({ ...request, ...fitted })))
  if (!npm.includes("ollama") && Catalog.vendorOf({ ...stated, baseURL })?.id !== "ollama") return { ...facts, stream }
  const server = { modelID: id, baseURL, apiKey: settings.apiKey, headers: { ...settings.headers, ...config.headers } }
  return { ...facts, stream: guardOllama(stream, server, JSON.stringify(config.options ?? {}).includes('"num_ctx"')) }
}
