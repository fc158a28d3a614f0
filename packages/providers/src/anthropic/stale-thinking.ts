/**
 * Newer models sign thinking together with all that came before it. After a compaction, or a change of tools or system
 * prompt, they refuse it, and would refuse every later request of the session.
 */
import type { ModelMessage, ModelRequest, ProviderFault } from "keelson/engine"
import { fieldsOf, stringOf } from "../json.js"

/** The status is not read, because gateways pass this 400 on under others. */
const isRefusal = ({ stage, body }: ProviderFault): boolean => {
  const message = stringOf(fieldsOf(fieldsOf(body).error).message)
  return (
    stage === "response" && /thinking/i.test(message) && /signature|cannot be modified|invalid `data`/i.test(message)
  )
}

export class StaleThinking {
  readonly #stripped = new WeakMap<ModelMessage, ModelMessage>()

  /** Marks the request's thinking as stale if the fault says so, and tells whether that changed anything. */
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
