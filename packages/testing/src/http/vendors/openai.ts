/**
 * The shapes that OpenAI demands of a request. A kind of object with no row here may have any field.
 * Source: the types in src/resources of openai/openai-node 6.49. They lack a tool message's `name`, a reply's `annotations`,
 * `max_tool_calls` and `client_metadata`, which are let through.
 */
import { type Fields, fieldsOf, listOf, stringOf } from "../fields.js"
import { callIDs, callNames, noEmptyTools, onlyFields } from "./chat.js"
import { mostTools, toolNames } from "./content.js"
import { allOf, badToolName, firstComplaint, forModels, type Rule, unknownField } from "./rule.js"

const commonFields = `model stream stream_options tools tool_choice parallel_tool_calls temperature top_p top_logprobs store
  metadata moderation user safety_identifier service_tier prompt_cache_key prompt_cache_retention prompt_cache_options`

const chatFields: Readonly<Record<string, string>> = {
  request: `${commonFields} messages max_tokens max_completion_tokens reasoning_effort verbosity response_format n seed stop
    frequency_penalty presence_penalty logit_bias logprobs modalities audio prediction web_search_options functions function_call`,
  system: "role content name",
  developer: "role content name",
  user: "role content name",
  assistant: "role content name tool_calls function_call refusal audio annotations",
  tool: "role content name tool_call_id",
  call: "id type function custom",
}

const isEmptyList = (value: unknown): boolean => Array.isArray(value) && value.length === 0

const shortIDs = (longest: number): Rule =>
  callIDs(
    new RegExp(`^.{1,${longest}}$`),
    () => `Invalid 'tool_calls[0].id': string too long. Expected a string with maximum length ${longest}.`,
  )

export const chatShape: Rule = allOf(
  onlyFields(chatFields),
  noEmptyTools,
  mostTools(128),
  toolNames(64),
  callNames,
  // Sources: github.com/vercel/ai/issues/5171, and github.com/decolua/9router/pull/3167 for newer models.
  (body, protocol) => shortIDs(/^gpt-(5\.[6-9]|[6-9])/.test(stringOf(body.model)) ? 64 : 40)(body, protocol),
  ({ stream, stream_options }) =>
    !stream && Boolean(stream_options) && "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
  ({ messages }) =>
    listOf(messages).some(({ tool_calls }) => isEmptyList(tool_calls)) && "Invalid 'tool_calls': empty array.",
)

const responsesFields: Readonly<Record<string, string>> = {
  request: `${commonFields} input instructions include reasoning text max_output_tokens max_tool_calls truncation background
    previous_response_id conversation prompt context_management client_metadata`,
  function: "type name description parameters strict defer_loading allowed_callers output_schema",
  message: "type role content id status phase",
  reasoning: "type id summary content encrypted_content status",
  function_call: "type id call_id name namespace caller arguments status",
  function_call_output: "type id call_id caller output status",
  input_text: "type text prompt_cache_breakpoint",
  input_image: "type image_url file_id detail prompt_cache_breakpoint",
  input_file: "type filename file_data file_id file_url detail prompt_cache_breakpoint",
  output_text: "type text annotations logprobs",
}

const idPrefixes: Readonly<Record<string, string>> = { message: "msg", reasoning: "rs", function_call: "fc" }

const strayField = (object: Fields) => unknownField(object, responsesFields[stringOf(object.type)])

const itemComplaint = (item: Fields, { store }: Fields) => {
  const { type, id, role, content, output } = item
  const prefix = idPrefixes[stringOf(type)] ?? ""
  if (typeof id === "string" && !id.startsWith(prefix))
    return `Invalid 'id': expected an ID that begins with '${prefix}'.`
  if (type === "function_call")
    return item.call_id ? badToolName(item.name, 128) : "Missing required parameter: 'call_id'."
  if (type === "reasoning") {
    if (!id || !Array.isArray(item.summary)) return "Missing required parameter: reasoning has an 'id' and a 'summary'."
    return store === false && !item.encrypted_content && `Item with id '${stringOf(id)}' not found.`
  }
  const allowed = role === "assistant" ? /^(output_text|refusal)$/ : /^input_/
  return firstComplaint(
    role !== undefined || type === "function_call_output" ? listOf(content ?? output) : [],
    (block) =>
      strayField(block) || (!allowed.test(stringOf(block.type)) && `Invalid value: '${stringOf(block.type)}'.`),
  )
}

/** The limits on names and tokens are from reported errors. */
export const responsesShape: Rule = allOf(
  (body) => unknownField(body, responsesFields.request),
  ({ input, previous_response_id, conversation, prompt }) =>
    isEmptyList(input) && !(previous_response_id ?? conversation ?? prompt) && "Missing required parameter: 'input'.",
  toolNames(128),
  ({ max_output_tokens }) =>
    typeof max_output_tokens === "number" &&
    max_output_tokens < 16 &&
    "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.",
  ({ prompt_cache_key }) => stringOf(prompt_cache_key).length > 64 && "Invalid 'prompt_cache_key': string too long.",
  forModels(
    /^gpt-[34]/,
    ({ include, reasoning }) =>
      ([include].flat().includes("reasoning.encrypted_content") || Object.keys(fieldsOf(reasoning)).length > 0) &&
      "Reasoning and its encrypted content are not supported with this model.",
  ),
  ({ tools }) => firstComplaint(listOf(tools), strayField),
  (body) => firstComplaint(listOf(body.input), (item) => strayField(item) || itemComplaint(item, body)),
)
