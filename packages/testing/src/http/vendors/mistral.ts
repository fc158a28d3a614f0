/** What Mistral refuses. */
import { listOf, stringOf } from "../fields.js"
import { callIDs, callNames, eachPart, onlyFields } from "./chat.js"
import * as Content from "./content.js"
import { allOf, firstComplaint, type Rule } from "./rule.js"

/** Source: `ChatCompletionStreamRequest`, its messages and `FileChunk` in mistralai/client-ts 2.7. */
const fields: Rule = allOf(
  onlyFields({
    request: `model messages stream temperature top_p max_tokens stop random_seed metadata response_format tools tool_choice
      presence_penalty frequency_penalty n prediction parallel_tool_calls reasoning_effort prompt_mode guardrails
      prompt_cache_key service_tier safe_prompt`,
    system: "role content",
    user: "role content",
    assistant: "role content tool_calls prefix",
    tool: "role content tool_call_id name",
    call: "id type function index",
  }),
  eachPart(({ type, file_id }) => type === "file" && !file_id && "file.file_id: Field required"),
)

const mayFollow: Readonly<Record<string, ReadonlyArray<string>>> = {
  system: ["system", "user", "assistant"],
  user: ["system", "user", "assistant"],
  assistant: ["user", "assistant", "tool"],
  tool: ["assistant", "tool"],
}

const order: Rule = ({ messages }) => {
  const all = listOf(messages)
  const last = all.at(-1)
  if (last?.role === "assistant" && last.prefix !== true)
    return "Expected last role User or Tool (or Assistant with prefix True) for serving but got assistant"
  return firstComplaint(all, ({ role }, at) => {
    const [before, now] = [stringOf(all[at - 1]?.role), stringOf(role)]
    return mayFollow[before]?.includes(now) === false && `Unexpected role '${now}' after role '${before}'`
  })
}

/**
 * Source: protocol/instruct/validator.py in mistralai/mistral-common. From its tokenizer 13 on, it takes any call id, but no
 * source says which hosted models that holds for.
 */
const validator: Rule = allOf(
  order,
  Content.noEmptyReply,
  Content.toolNames(64),
  Content.validKeywords,
  callNames,
  callIDs(/^[a-z\d]{9}$/i, (id) => `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`),
)

// No source was found for the number of tools.
export const mistralChat: Rule = allOf(fields, validator, Content.mostTools(128))
