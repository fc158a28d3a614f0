/** What every protocol shares: the address, the key, and one streamed request a call. */
import * as Channel from "effect/Channel"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Model, ModelRequest } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import { Catalog, withPortableNames } from "#internal/engine"
import { sentName } from "../families.js"
import type { ModelOptions } from "../options.js"
import { makeEndpoint, type Route } from "./endpoint.js"
import { refuseTruncation } from "./ollama-context.js"
import type { Decoder, Reply } from "./reply.js"
import { StaleReasoning } from "./stale-reasoning.js"
import { openReply } from "./stream-reply.js"

interface Protocol {
  /** The default `providerID`. */
  readonly maker: string
  readonly route: Route
  readonly encoder: (model: ModelRef, options: ModelOptions) => (request: ModelRequest) => string
  readonly decoder: (reply: Reply, request: ModelRequest) => Decoder
}

export const openAIRoute = (path: string): Route => ({
  defaultBaseURL: "https://api.openai.com/v1",
  path,
  headers: (apiKey) => (apiKey === undefined ? {} : { authorization: `Bearer ${apiKey}` }),
})

/** For a client other than keelson's own, whose `baseURL` may name Ollama's native API. */
export const guardOllama = (stream: Model["stream"], options: ModelOptions, setsContext: boolean): Model["stream"] => {
  const baseURL = (options.baseURL || "http://localhost:11434").replace(/\/api\/*$/, "")
  const endpoint = makeEndpoint({ ...options, baseURL }, openAIRoute("/chat/completions"))
  return Result.isSuccess(endpoint) ? refuseTruncation(stream, endpoint.success, options.modelID, setsContext) : stream
}

export const httpModel = (options: ModelOptions, { maker, route, encoder, decoder }: Protocol): Model => {
  const { modelID, providerID = maker, name, limit, prices, accepts } = options
  const endpoint = makeEndpoint(options, route)
  const encode = encoder({ providerID, modelID }, options)
  const stale = new StaleReasoning()

  const stream: Model["stream"] = (request) => {
    if (Result.isFailure(endpoint)) return Stream.fail(endpoint.failure)
    const send = (scope: Scope.Scope) =>
      openReply(endpoint.success, encode(stale.strip(request)), (reply) => decoder(reply, request), scope)
    // As `Stream.unwrap` and `Stream.catch` would do it, without their scopes. The first pull sends the request.
    const open = (scope: Scope.Scope) => {
      let pull: Effect.Success<ReturnType<typeof send>> = Effect.suspend(() => send(scope)).pipe(
        Effect.catch((fault) => (stale.learn(fault, request) ? send(scope) : Effect.fail(fault))),
        Effect.flatMap((opened) => (pull = opened)),
      )
      return Effect.succeed(Effect.suspend(() => pull))
    }
    return Stream.fromChannel(Channel.fromTransform((_, scope) => open(scope)))
  }
  const mayTruncate = Result.isSuccess(endpoint) && Catalog.vendorOf(options)?.id === "ollama"
  const guarded = mayTruncate ? refuseTruncation(stream, endpoint.success, sentName(options)) : stream
  return { providerID, modelID, name, limit, prices, accepts, stream: withPortableNames(guarded) }
}
