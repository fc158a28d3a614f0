/** The requests that each vendor refuses. */
import { type Fields, fieldsOf, listOf, type ProtocolName, stringOf } from "../fields.js"
import * as Chat from "./chat.js"
import { claudeMessages, claudeSampling, claudeTools, fourBreakpoints, noPrefill } from "./claude.js"
import * as Content from "./content.js"
import { geminiChat, geminiSchemas, signedCalls } from "./gemini.js"
import { mistralChat } from "./mistral.js"
import { chatShape, responsesShape } from "./openai.js"
import { allOf, firstComplaint, forModels, inProtocol, noFields, type Rule } from "./rule.js"

export const fakeVendors = ["openai", "anthropic", "google", "deepseek", "mistral", "groq", "openrouter"] as const
export type FakeVendor = (typeof fakeVendors)[number]

const effortOf = (body: Fields): unknown => body.reasoning_effort ?? fieldsOf(body.reasoning).effort

const toolsWhileReasoning: Rule = (body) =>
  listOf(body.tools).length > 0 &&
  effortOf(body) !== "none" &&
  `Function tools with reasoning_effort are not supported for ${stringOf(body.model)} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`

/** From reported errors. No source was found for refusing a repeated id. */
const soundItems: Rule = ({ input }) => {
  const items = listOf(input)
  const ids = items.flatMap(({ type, call_id }) => (type === "function_call" ? [stringOf(call_id)] : []))
  if (new Set(ids).size < ids.length) return "Duplicate function_call call_id."
  if (ids.some((id) => id.length > 64)) return "Invalid 'call_id': string too long. Expected a maximum length of 64."
  return firstComplaint(items, ({ type, id }, at) => {
    const parted = type === "reasoning" && (!items[at + 1]?.id || items[at + 1]?.role === "user")
    return parted && `Item '${stringOf(id)}' of type 'reasoning' was provided without its required following item.`
  })
}

const reasoningPassedBack: Rule = ({ messages, thinking, tools }) =>
  fieldsOf(thinking).type !== "disabled" &&
  listOf(tools).length > 0 &&
  listOf(messages).some(
    ({ role, reasoning_content }) => role === "assistant" && typeof reasoning_content !== "string",
  ) &&
  "The `reasoning_content` in the thinking mode must be passed back to the API."

/**
 * Sources: the types in groq/groq-typescript 1.6, less what console.groq.com/docs/openai says is refused. The two differ
 * on `name`, which is let through. So is `stream_options`, which the types lack and LangChain sends by default.
 */
const groqFields = Chat.onlyFields({
  request: `model messages stream stream_options tools tool_choice parallel_tool_calls disable_tool_validation functions function_call
    temperature top_p n seed stop max_tokens max_completion_tokens frequency_penalty presence_penalty response_format
    reasoning_effort reasoning_format include_reasoning citation_options compound_custom documents search_settings
    include_domains exclude_domains service_tier metadata store user`,
  system: "role content name",
  user: "role content name",
  assistant: "role content name reasoning tool_calls function_call",
  call: "id type function",
})

const rules: Readonly<Record<FakeVendor, ReadonlyArray<Rule>>> = {
  openai: [
    Content.pictures({ count: 1500, megabytes: 20 }),
    // The rules for schemas are in no reference. They are from the errors that users report.
    Content.noneAtTop("oneOf", "anyOf", "allOf", "enum", "not"),
    Content.validSchemas,
    Content.arraysHaveItems,
    Content.eachSchema((schema) => !schema.properties && "object schema missing properties."),
    forModels(/^(o\d|gpt-[5-9](?!.*-chat))/, noFields("max_tokens"), (body, protocol) =>
      effortOf(body) === "none" ? undefined : noFields("temperature", "top_p")(body, protocol),
    ),
    inProtocol("responses", soundItems, responsesShape),
    inProtocol("chat-completions", forModels(/^gpt-(5\.[6-9]|[6-9])(?!.*-chat)/, toolsWhileReasoning), chatShape),
  ],
  anthropic: [
    Content.claudePictures(10),
    Content.noEmptyReply,
    claudeTools,
    claudeSampling,
    fourBreakpoints,
    noPrefill,
    inProtocol("anthropic", claudeMessages),
  ],
  google: [
    Content.pictures({ count: 3600, megabytes: 20, pdfs: true }),
    Content.noEmptyReply,
    forModels(/gemini-[3-9]/, signedCalls),
    geminiChat,
  ],
  // Source: api-docs.deepseek.com/api/create-chat-completion. It does not say that unknown fields are refused.
  deepseek: [
    forModels(/^(?!.*flash)/, Content.noPictures),
    Content.pictures({ count: Infinity, megabytes: 48 }),
    Chat.eachPart(({ type, file }) => type === "file" && file !== undefined && "A file part holds only an image."),
    Chat.noEmptyTools,
    Content.mostTools(128),
    Content.toolNames(64),
    Content.validSchemas,
    reasoningPassedBack,
  ],
  mistral: [Content.pictures({ count: 8, megabytes: 10 }), mistralChat],
  groq: [
    Content.pictures({ count: 5, megabytes: 4 }),
    Content.mostTools(128),
    Content.toolNames(64),
    inProtocol("chat-completions", groqFields, Chat.noFileParts),
  ],
  // No source says what OpenRouter mends on the way, so these are the makers' own rules.
  openrouter: [
    forModels(
      /^anthropic\//,
      // It may route to Bedrock or Vertex, which take half of what Anthropic does.
      Content.claudePictures(5),
      Content.noEmptyReply,
      claudeTools,
      fourBreakpoints,
      noPrefill,
      Chat.callIDs(/^[\w-]+$/, () => "tool_use.id: String should match pattern"),
    ),
    forModels(/^google\/gemini/, geminiSchemas),
  ],
}

const everyVendor = [
  Content.wellFormedText,
  Content.choiceNeedsTools,
  inProtocol("chat-completions", Chat.replyHasContent, Chat.resultsFollowCalls),
]

interface Sent {
  readonly raw: Fields
  readonly protocol: ProtocolName
  readonly headers: Fields
}

export const complaintOf = (vendor: FakeVendor, { raw, protocol, headers }: Sent): string | undefined =>
  vendor === "anthropic" && protocol === "anthropic" && !headers["anthropic-version"]
    ? "anthropic-version: header is required"
    : allOf(...everyVendor, ...rules[vendor])(raw, protocol) || undefined
