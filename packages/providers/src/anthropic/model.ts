/** A model behind Anthropic's Messages protocol, or a server that is compatible with it. */
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import type { Model } from "keelson/engine"
import type { ModelOptions } from "../options.js"
import { makeEndpoint, type Route } from "../transport/endpoint.js"
import { streamReply } from "../transport/stream-reply.js"
import { MessageDecoder } from "./decoder.js"
import { requestEncoder } from "./request.js"
import { StaleThinking } from "./stale-thinking.js"

/** Anthropic's SDKs take a base URL without `/v1`, and OpenCode's configs one with it. */
const routeFor = (baseURL = ""): Route => ({
  defaultBaseURL: "https://api.anthropic.com",
  path: /\/(v\d+|messages)\/*([?#]|$)/.test(baseURL) ? "/messages" : "/v1/messages",
  headers: (apiKey) => ({ "anthropic-version": "2023-06-01", ...(apiKey && { "x-api-key": apiKey }) }),
})

export const anthropicMessages = (options: ModelOptions): Model => {
  const { modelID, providerID = "anthropic", name, limit, prices } = options
  const endpoint = makeEndpoint(options, routeFor(options.baseURL))
  const encode = requestEncoder({ providerID, modelID }, options)
  const stale = new StaleThinking()

  const stream: Model["stream"] = (request) => {
    if (Result.isFailure(endpoint)) return Stream.fail(endpoint.failure)
    const send = () => streamReply(endpoint.success, encode(stale.strip(request)), (reply) => new MessageDecoder(reply))
    return Stream.catch(send(), (fault) => (stale.learn(fault, request) ? send() : Stream.fail(fault)))
  }
  return { providerID, modelID, name, limit, prices, stream }
}
