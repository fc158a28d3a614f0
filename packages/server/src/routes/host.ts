/** Routes that describe the host. Each field is picked by name, so nothing else that a model holds can leak. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import { schemaSearchParams } from "effect/http/HttpServerRequest"
import * as Schema from "effect/Schema"
import { type Agent, Agents, Journal, type Model, Models, Sessions } from "keelson/engine"
import { InvalidInput, StorageUnavailable } from "keelson/protocol"
import { makeListAgents } from "#internal/engine"
import { formatModelRef, Name } from "#internal/protocol"
import { type AgentInfo, Api, type ModelInfo, type ProviderInfo } from "keelson/protocol/api"
import { currentCaller } from "../caller.js"
import { json } from "../responses.js"
import type { Site } from "../site.js"
import { storageAway } from "../view/sessions.js"

const textOnly = { text: true, audio: false, image: false, video: false, pdf: false }

/** What the engine will pass on. Whether a model accepts it is for its provider to say. */
const capabilities: ModelInfo["capabilities"] = {
  temperature: true,
  reasoning: false,
  attachment: true,
  toolcall: true,
  interleaved: false,
  input: { ...textOnly, image: true },
  output: textOnly,
}

const describeModel = ({ providerID, modelID, name, limit, prices }: Model): ModelInfo => ({
  id: modelID,
  providerID,
  name: name ?? modelID,
  api: { id: modelID, url: "", npm: "" },
  capabilities,
  cost: {
    input: prices?.input ?? 0,
    output: prices?.output ?? 0,
    cache: { read: prices?.cacheRead ?? 0, write: prices?.cacheWrite ?? 0 },
  },
  limit: { context: limit?.context ?? 0, output: limit?.output ?? 0 },
  status: "active",
  release_date: "",
  options: {},
  headers: {},
  variants: {},
})

const describeProvider = (id: string, models: ReadonlyArray<Model>): ProviderInfo => ({
  id,
  name: id,
  source: "config",
  env: [],
  options: {},
  models: Object.fromEntries(
    models.filter((model) => model.providerID === id).map((model) => [model.modelID, describeModel(model)]),
  ),
})

const describeAgent = ({ name, description, mode = "all", model, permission = [], steps }: Agent): AgentInfo => ({
  name,
  description,
  mode,
  model: model && { providerID: model.providerID, modelID: model.modelID },
  permission,
  steps,
  options: {},
})

/** Whose agents an admin asks for. It is no part of the endpoint's type, whose clients call it with no argument. */
const namedOwner = schemaSearchParams(
  Schema.Struct({ tenant: Schema.optional(Name), user: Schema.optional(Name) }),
).pipe(
  Effect.mapError(({ message }) => new InvalidInput({ message })),
  Effect.filterOrFail(
    ({ tenant, user }) => user === undefined || tenant !== undefined,
    () => new InvalidInput({ message: "user: a user belongs to a tenant, and there is none here." }),
  ),
)

/** A database that is cut off may not refuse, only stay silent, and a probe must still get its answer. */
const storageAnswers = (sessions: Sessions["Service"]) =>
  Effect.timeoutOrElse(sessions.list({ limit: 1 }), {
    duration: "1500 millis",
    orElse: () => Effect.fail(new StorageUnavailable({ message: "Storage did not answer within 1.5 seconds" })),
  })

export const hostRoutes = (site: Site) =>
  HttpApiBuilder.group(
    Api,
    "host",
    Effect.fnUntraced(function* (handlers) {
      const models = yield* Models
      const agents = yield* Agents
      const listAgents = yield* makeListAgents(models.all)
      const sessions = yield* Sessions
      const writable = Option.getOrUndefined(yield* Effect.serviceOption(Journal))?.writable ?? Effect.void
      const { directory = "" } = site
      const connected = [...new Set(models.all.map((model) => model.providerID))]
      const providers = connected.map((id) => describeProvider(id, models.all))
      // Later entries win: the host's default, else the provider's first model.
      const defaults = Object.fromEntries(
        [...models.all.toReversed(), models.default].map((model) => [model.providerID, model.modelID]),
      )
      return handlers.handleAll({
        health: () => Effect.succeed(json({ healthy: true, version: site.version })),
        ready: () =>
          Effect.andThen(writable, storageAnswers(sessions)).pipe(
            Effect.catch((error) =>
              Effect.flatMap(currentCaller, (caller) => Effect.fail(caller ? storageAway() : error)),
            ),
            Effect.as(json({ ready: true })),
          ),
        config: () =>
          Effect.map(listAgents({}), ([first = agents.all[0]]) => ({
            model: formatModelRef(models.default),
            default_agent: first.name,
            enabled_providers: connected,
          })),
        configProviders: () => Effect.succeed({ providers, default: defaults }),
        providers: () => Effect.succeed({ all: providers, default: defaults, connected }),
        // Where the host keeps its own files is no client's business.
        path: () => Effect.succeed({ home: "", state: "", config: "", worktree: directory, directory }),
        agents: () => Effect.map(Effect.flatMap(namedOwner, listAgents), (all) => json(all.map(describeAgent))),
      })
    }),
  )
