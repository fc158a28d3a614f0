/** What OpenAI's two protocols share: the address, the key, and one streamed request a call. */
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import type { Model, ModelRequest } from "keelson/engine"
import type { ModelRef } from "keelson/protocol"
import type { ModelOptions } from "../options.js"
import { makeEndpoint } from "./endpoint.js"
import { streamReply } from "./stream-reply.js"

interface Protocol {
  readonly path: string
  readonly encoder: (model: ModelRef, body: ModelOptions["body"]) => (request: ModelRequest) => string
  readonly decoder: Parameters<typeof streamReply>[2]
}

export const openAIModel = (options: ModelOptions, { path, encoder, decoder }: Protocol): Model => {
  const { modelID, providerID = "openai", name, limit, prices } = options
  const endpoint = makeEndpoint(options, {
    defaultBaseURL: "https://api.openai.com/v1",
    path,
    headers: (apiKey) => (apiKey === undefined ? {} : { authorization: `Bearer ${apiKey}` }),
  })
  const encode = encoder({ providerID, modelID }, options.body)
  const stream: Model["stream"] = (request) =>
    Result.isFailure(endpoint) ? Stream.fail(endpoint.failure) : streamReply(endpoint.success, encode(request), decoder)
  return { providerID, modelID, name, limit, prices, stream }
}
