/** A model behind OpenAI's Responses protocol. Nothing is stored with the provider: each request holds the history. */
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import type { Model } from "keelson/engine"
import type { ModelOptions } from "../options.js"
import { makeEndpoint, type Route } from "../transport/endpoint.js"
import { streamReply } from "../transport/stream-reply.js"
import { ResponsesDecoder } from "./decoder.js"
import { requestEncoder } from "./request.js"

const route: Route = {
  defaultBaseURL: "https://api.openai.com/v1",
  path: "/responses",
  headers: (apiKey) => (apiKey === undefined ? {} : { authorization: `Bearer ${apiKey}` }),
}

export const openAIResponses = (options: ModelOptions): Model => {
  const { modelID, providerID = "openai", name, limit, prices } = options
  const endpoint = makeEndpoint(options, route)
  const encode = requestEncoder({ providerID, modelID }, options.body)
  return {
    providerID,
    modelID,
    name,
    limit,
    prices,
    stream: (request) =>
      Result.isFailure(endpoint)
        ? Stream.fail(endpoint.failure)
        : streamReply(endpoint.success, encode(request), (reply) => new ResponsesDecoder(reply)),
  }
}
