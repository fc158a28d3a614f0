/** A model behind OpenAI's Responses protocol. Nothing is stored with the provider: each request holds the history. */
import type { Model } from "keelson/engine"
import type { ModelOptions } from "../options.js"
import { openAIModel } from "../transport/openai-model.js"
import { ResponsesDecoder } from "./decoder.js"
import { requestEncoder } from "./request.js"

export const openAIResponses = (options: ModelOptions): Model =>
  openAIModel(options, { path: "/responses", encoder: requestEncoder, decoder: (reply) => new ResponsesDecoder(reply) })
