/** Works out the providers and the default model, from the settings and the environment. */
import * as Effect from "effect/Effect"
import { formatModelRef, type ModelRef, parseModelRef } from "keelson/protocol"
import type { Provider } from "./config.js"
import { ConfigError, type Document, type Env, fieldError, type FieldPath } from "./document.js"
import { type Protocol, protocolOfVendor, protocols } from "./protocols.js"
import type { ProviderConfig } from "./provider-schema.js"
import { providerModelOf, type Settings } from "./settings.js"

type Providers = Readonly<Record<string, Provider>>
type Documents = ReadonlyArray<Document>

export const isHttpUrl = (text: string): boolean => /^https?:\/\//i.test(text) && URL.canParse(text)
export const expectedUrl = "expected a URL that begins with http:// or https://"
const expectedHeader = "expected one line of plain text, as an HTTP header needs"

const isHeaderValue = (value: string): boolean => /^[\t\x20-\x7e\xa0-\xff]*$/.test(value.trim())

/** A header that HTTP cannot carry would otherwise fail every request, with its value in the error. */
export const checkHeaders = Effect.fnUntraced(function* (
  documents: Documents,
  path: FieldPath,
  headers: Readonly<Record<string, string>> = {},
) {
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return yield* fieldError(documents, path, "a header's name is malformed")
    if (!isHeaderValue(value)) return yield* fieldError(documents, [...path, name], expectedHeader)
  }
})

const protocolOf = (id: string, { npm }: ProviderConfig): Protocol | undefined =>
  npm === undefined ? (protocolOfVendor(id) ?? protocols[0]) : protocols.find((row) => row.npm === npm)

const resolveProvider = Effect.fnUntraced(function* (
  documents: Documents,
  env: Env,
  id: string,
  written: ProviderConfig,
) {
  const { npm, options = {}, models = {} } = written
  const refuse = (path: FieldPath, problem: string) => fieldError(documents, ["provider", id, ...path], problem)
  const protocol = protocolOf(id, written)
  if (!protocol) {
    return yield* refuse(["npm"], `unknown protocol "${npm}"; use one of ${protocols.map((row) => row.npm).join(", ")}`)
  }
  // A vendor's variables serve its own id alone, so that its key never goes to a provider that only shares the protocol.
  const vendor = protocolOfVendor(id)?.vendor
  const variable = (...names: ReadonlyArray<string | undefined>) =>
    names.flatMap((name) => (name && env[name]?.trim() ? [{ name, value: env[name].trim() }] : []))[0]
  const checked = (field: "baseURL" | "apiKey", from: { name: string } | undefined, problem: string) =>
    from ? new ConfigError({ file: from.name, reason: problem }) : refuse(["options", field], problem)

  const urlVariable = options.baseURL === undefined ? variable(vendor?.baseURLVariable) : undefined
  const baseURL = options.baseURL?.trim() ?? urlVariable?.value ?? (vendor ?? protocol.vendor)?.baseURL ?? ""
  if (!isHttpUrl(baseURL)) return yield* checked("baseURL", urlVariable, expectedUrl)
  const keyVariable = options.apiKey === undefined ? variable(...(written.env ?? []), vendor?.keyVariable) : undefined
  const apiKey = options.apiKey?.trim() ?? keyVariable?.value ?? ""
  if (!isHeaderValue(apiKey)) return yield* checked("apiKey", keyVariable, expectedHeader)

  yield* checkHeaders(documents, ["provider", id, "options", "headers"], options.headers)
  for (const [modelID, { headers }] of Object.entries(models)) {
    yield* checkHeaders(documents, ["provider", id, "models", modelID, "headers"], headers)
  }
  const { apiKey: _, ...rest } = options
  const resolved = { ...rest, baseURL, ...(apiKey && { apiKey }) }
  return {
    name: written.name,
    npm: protocol.npm,
    adapter: protocol.adapter,
    options: resolved,
    models,
  } satisfies Provider
})

const providersOf = (models: ReadonlyArray<string | undefined>): ReadonlyArray<string> =>
  models.flatMap((model) => parseModelRef(model?.trim() ?? "")?.providerID ?? [])

/** Vendors whose variables are set count when a model names them, and two of them when no provider is configured. */
const impliedIDs = (settings: Settings, env: Env, configured: boolean): ReadonlyArray<string> => {
  const models = [settings.model, env.KEELSON_MODEL, ...Object.values(settings.agent ?? {}).map(providerModelOf)]
  return [...providersOf(models), ...(configured ? [] : ["openai", "anthropic"])].filter((id) => {
    const vendor = protocolOfVendor(id)?.vendor
    return [vendor?.keyVariable, vendor?.baseURLVariable].some((name) => name && env[name]?.trim())
  })
}

/** OPENAI_BASE_URL may name any compatible server, and few of those speak Responses. */
const implied = (id: string): ProviderConfig => (id === "openai" ? { npm: protocols[0].npm } : {})

/** Whether there is a protocol to speak and an address to speak it to. */
const isComplete = (id: string, config: ProviderConfig): boolean => {
  const protocol = protocolOf(id, config)
  const address = config.options?.baseURL ?? (protocolOfVendor(id)?.vendor ?? protocol?.vendor)?.baseURL
  return protocol !== undefined && Boolean(address?.trim())
}

export const resolveProviders = Effect.fnUntraced(function* (documents: Documents, settings: Settings, env: Env) {
  const enabled = (id: string) =>
    (settings.enabled_providers?.includes(id) ?? true) && !settings.disabled_providers?.includes(id)
  const written = new Map(Object.entries(settings.provider ?? {}).filter(([id]) => enabled(id)))
  const spoken = [...written].filter(([id, config]) => protocolOf(id, config))
  const ids = new Set([...written.keys(), ...impliedIDs(settings, env, spoken.length > 0).filter(enabled)])
  const all = [...ids].map((id) => ({ id, config: written.get(id) ?? implied(id) }))
  // A config shared with OpenCode may hold providers that keelson cannot reach. Only one that is needed is an error.
  const defaultAgent = settings.agent?.[settings.default_agent ?? "build"]
  const inUse = providersOf([settings.model || env.KEELSON_MODEL, providerModelOf(defaultAgent)])
  // With no model named, the first to list one is the default. Passing over it would send its prompts elsewhere.
  const implicit = inUse.length === 0 ? spoken.find(([, { models = {} }]) => Object.keys(models).length > 0) : undefined
  const wanted = all.filter(({ id, config }) => isComplete(id, config) || inUse.includes(id) || id === implicit?.[0])
  const entries = yield* Effect.forEach(wanted.length > 0 ? wanted : all, ({ id, config }) =>
    Effect.map(resolveProvider(documents, env, id, config), (provider): [string, Provider] => [id, provider]),
  )
  return Object.fromEntries(entries)
})

/** Why no provider serves this model, if none does. */
export const whyMissing = (providers: Providers, { providerID, modelID }: ModelRef): string | undefined => {
  const provider = Object.hasOwn(providers, providerID) ? providers[providerID] : undefined
  if (provider) {
    const listed = Object.keys(provider.models)
    if (listed.length === 0 || listed.includes(modelID)) return undefined
    return `provider "${providerID}" has no model "${modelID}"; it lists ${listed.join(", ")}`
  }
  const key = protocolOfVendor(providerID)?.vendor?.keyVariable
  const others = Object.keys(providers).join(", ")
  const advice = `${key ? `set ${key}, or ` : ""}add it under "provider"${others && `, or use one of ${others}`}`
  return `no provider "${providerID}" is enabled; ${advice}`
}

export const expectedModel = 'expected "provider/model"'

/** A vendor's own variable, such as OPENAI_MODEL, yields to a provider listed first that is no vendor. */
const vendorsModel = (providers: Providers, env: Env) => {
  for (const providerID of Object.keys(providers)) {
    const name = protocolOfVendor(providerID)?.vendor?.modelVariable
    if (name === undefined) break
    const modelID = env[name]?.trim()
    if (modelID) return { name, ref: { providerID, modelID } }
  }
  return undefined
}

/** A variable may hold a bare model id, slashes and all, which belongs to the first provider. */
const modelFromEnv = (providers: Providers, firstID: string, env: Env) => {
  const text = env.KEELSON_MODEL?.trim()
  if (!text) return vendorsModel(providers, env)
  const ref = parseModelRef(text)
  const known = ref && Object.hasOwn(providers, ref.providerID)
  return { name: "KEELSON_MODEL", ref: known ? ref : { providerID: firstID, modelID: text } }
}

const firstModel = (providers: Providers): ModelRef | undefined =>
  Object.entries(providers).flatMap(([providerID, { models }]) => {
    const modelID = Object.keys(models)[0] ?? protocolOfVendor(providerID)?.vendor?.model
    return modelID === undefined ? [] : [{ providerID, modelID }]
  })[0]

export const resolveModel = Effect.fnUntraced(function* (
  documents: Documents,
  settings: Settings,
  providers: Providers,
  env: Env,
) {
  if (settings.model) {
    const ref = parseModelRef(settings.model.trim())
    const problem = ref ? whyMissing(providers, ref) : expectedModel
    return problem ? yield* fieldError(documents, ["model"], problem) : ref
  }
  const [firstID] = Object.keys(providers)
  if (firstID === undefined) return undefined
  const chosen = modelFromEnv(providers, firstID, env)
  if (chosen) {
    const reason = whyMissing(providers, chosen.ref)
    return reason ? yield* new ConfigError({ file: chosen.name, reason }) : chosen.ref
  }
  const example = formatModelRef({ providerID: firstID, modelID: "NAME" })
  const problem = `there is no model to use; list one under "models", or set "model": "${example}"`
  return firstModel(providers) ?? (yield* fieldError(documents, ["provider", firstID], problem))
})
