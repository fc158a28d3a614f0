/** A model behind OpenAI's Responses protocol. Nothing is stored with the provider: each request holds the history. */
import type { Model } from "keelson/engine"
import type { ModelOptions } from "../options.js"
import { httpModel, openAIRoute } from "../transport/http-model.js"
import { ResponsesDecoder } from "./decoder.js"
import { requestEncoder } from "./request.js"

export const openAIResponses = (options: ModelOptions): Model =>
  httpModel(options, {
    maker: "openai",
    route: openAIRoute("/responses"),
    encoder: requestEncoder,
    decoder: (reply) => new ResponsesDecoder(reply),
  })
