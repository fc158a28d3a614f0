/**
 * Claude signs its thinking together with all that came before it, and OpenAI seals reasoning to one organization. After
 * a compaction, or a change of tools, system prompt or key, they refuse it, and would refuse every later request.
 */
import type { ModelMessage, ModelRequest, ProviderFault } from "keelson/engine"
import { fieldsOf, stringOf } from "../json.js"

const refusals = [
  /thinking.*(signature|cannot be modified)|(signature|invalid `data`).*thinking/is,
  /encrypted.content.*(verified|decrypted)/is,
]

/** The status is not read, because gateways pass this 400 on under others. */
const isRefusal = ({ stage, body }: ProviderFault): boolean => {
  const error = fieldsOf(fieldsOf(body).error)
  // OpenRouter keeps the vendor's own words in `metadata.raw`.
  const words = `${stringOf(error.message)} ${stringOf(fieldsOf(error.metadata).raw)}`.slice(0, 2000)
  return stage === "response" && refusals.some((refusal) => refusal.test(words))
}

export class StaleReasoning {
  readonly #stripped = new WeakMap<ModelMessage, ModelMessage>()

  /** Marks the request's reasoning as stale if the fault says so, and tells whether that changed anything. */
  learn(fault: ProviderFault, { messages }: ModelRequest): boolean {
    if (!isRefusal(fault)) return false
    let learned = false
    for (const message of messages) {
      if (message.role === "user" || this.#stripped.has(message)) continue
      const content = message.content.filter((part) => part.type !== "reasoning")
      if (content.length === message.content.length) continue
      this.#stripped.set(message, { ...message, content })
      learned = true
    }
    return learned
  }

  strip(request: ModelRequest): ModelRequest {
    return { ...request, messages: request.messages.map((message) => this.#stripped.get(message) ?? message) }
  }
}
