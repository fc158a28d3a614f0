/** Reads a chat completion's usage, whose counts overlap, as `Tokens`, whose counts do not. */
import type { Tokens } from "keelson/protocol"
import { countOf, type Fields, fieldsOf } from "../json.js"

export const tokensOf = (usage: Fields): Tokens => {
  const prompt = countOf(usage.prompt_tokens)
  const completion = countOf(usage.completion_tokens)
  const details = fieldsOf(usage.prompt_tokens_details)
  const read = countOf(details.cached_tokens) || countOf(usage.prompt_cache_hit_tokens) || countOf(usage.cached_tokens)
  const write = countOf(details.cache_write_tokens) || countOf(usage.cache_creation_input_tokens)
  // OpenAI counts reasoning within the completion. xAI and Gemini count it only in the total.
  const generated = prompt > 0 ? Math.max(completion, countOf(usage.total_tokens) - prompt) : completion
  const reasoning = countOf(fieldsOf(usage.completion_tokens_details).reasoning_tokens) || generated - completion
  return {
    input: Math.max(0, prompt - read - write),
    output: Math.max(0, generated - reasoning),
    reasoning,
    cache: { read, write },
  }
}
