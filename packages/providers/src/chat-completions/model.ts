/** A model behind OpenAI's chat-completions protocol, or a server that is compatible with it. */
import type { Model } from "keelson/engine"
import type { ModelOptions } from "../options.js"
import { openAIModel } from "../transport/openai-model.js"
import { ChatDecoder } from "./decoder.js"
import { requestEncoder } from "./request.js"

export const chatCompletions = (options: ModelOptions): Model =>
  openAIModel(options, {
    path: "/chat/completions",
    encoder: requestEncoder,
    decoder: (reply) => new ChatDecoder(reply),
  })
