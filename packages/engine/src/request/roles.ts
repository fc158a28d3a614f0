/** Makes roles take turns, for a chat template that allows no other order. */
import type { ModelMessage } from "../domain/model.js"

const opening: ModelMessage = { role: "user", content: [{ type: "text", text: "Begin." }] }

const endsInResults = (message: ModelMessage): boolean => message.content.some(({ type }) => type === "tool")

/** Gives what takes the place of two neighbours. */
const inOrder = (first: ModelMessage, second: ModelMessage): ReadonlyArray<ModelMessage> => {
  if (first.role === "user")
    return second.role === "user" ? [{ role: "user", content: [...first.content, ...second.content] }] : [first, second]
  if (second.role === "assistant")
    return endsInResults(first) ? [first, second] : [{ ...second, content: [...first.content, ...second.content] }]
  if (!endsInResults(first)) return [first, second]
  return [first, { role: "assistant", model: first.model, content: [{ type: "text", text: "Noted." }] }, second]
}

export const alternateRoles = (messages: ReadonlyArray<ModelMessage>): ReadonlyArray<ModelMessage> => {
  const ordered: Array<ModelMessage> = messages[0]?.role === "assistant" ? [opening] : []
  for (const message of messages) {
    const previous = ordered.pop()
    ordered.push(...(previous ? inOrder(previous, message) : [message]))
  }
  return ordered
}
