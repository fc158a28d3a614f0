/** A model behind Anthropic's Messages protocol, or a server that is compatible with it. */
import type { Model } from "keelson/engine"
import { fieldsOf } from "../json.js"
import type { ModelOptions } from "../options.js"
import type { Route } from "../transport/endpoint.js"
import { httpModel } from "../transport/http-model.js"
import { MessageDecoder } from "./decoder.js"
import { requestEncoder } from "./request.js"

const routeFor = ({ baseURL = "", body }: ModelOptions): Route => ({
  defaultBaseURL: "https://api.anthropic.com",
  // Anthropic's SDKs take a base URL without `/v1`, and OpenCode's configs one with it.
  path: /\/(v\d+|messages)\/*([?#]|$)/.test(baseURL) ? "/messages" : "/v1/messages",
  headers: (apiKey) => ({
    "anthropic-version": "2023-06-01",
    ...(apiKey && { "x-api-key": apiKey }),
    ...(fieldsOf(body?.thinking).display === "updates" && { "anthropic-beta": "thinking-display-updates-2026-08-18" }),
  }),
})

export const anthropicMessages = (options: ModelOptions): Model =>
  httpModel(options, {
    maker: "anthropic",
    route: routeFor(options),
    encoder: requestEncoder,
    decoder: (reply) => new MessageDecoder(reply),
  })
