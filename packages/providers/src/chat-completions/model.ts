/** A model behind OpenAI's chat-completions protocol, or a server that is compatible with it. */
import type { Model } from "keelson/engine"
import type { ModelOptions } from "../options.js"
import { httpModel, openAIRoute } from "../transport/http-model.js"
import { ChatDecoder } from "./decoder.js"
import { dialectOf } from "./dialect.js"
import { requestEncoder } from "./request.js"

export const chatCompletions = (options: ModelOptions): Model => {
  const dialect = dialectOf(options)
  const { strictRoles } = dialect
  return httpModel(strictRoles ? { ...options, accepts: { ...options.accepts, strictRoles } } : options, {
    maker: "openai",
    route: openAIRoute("/chat/completions"),
    encoder: (model) => requestEncoder(model, options, dialect),
    decoder: (reply, { tools }) => new ChatDecoder(reply, tools),
  })
}
