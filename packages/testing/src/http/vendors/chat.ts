/** Rules that several vendors have for chat completions. */
import { type Fields, fieldsOf, listOf, stringOf } from "../fields.js"
import { badToolName, firstComplaint, type Rule, unknownField } from "./rule.js"

const callsIn = ({ messages }: Fields) => listOf(messages).flatMap(({ tool_calls }) => listOf(tool_calls))

export const callIDs =
  (pattern: RegExp, complaint: (id: string) => string): Rule =>
  (body) =>
    firstComplaint(callsIn(body), ({ id }) => !pattern.test(stringOf(id)) && complaint(stringOf(id)))

export const callNames: Rule = (body) =>
  firstComplaint(callsIn(body), (call) => badToolName(fieldsOf(call.function ?? call.custom).name, 64))

/** `known` has a row for the `request`, each role and a `call`. What has no row may have any field. */
export const onlyFields =
  (known: Readonly<Record<string, string>>): Rule =>
  (body) =>
    unknownField(body, known.request) ||
    firstComplaint(listOf(body.messages), (message) => unknownField(message, known[stringOf(message.role)])) ||
    firstComplaint(callsIn(body), (call) => unknownField(call, known.call))

export const eachPart =
  (check: (part: Fields) => string | false): Rule =>
  ({ messages }) =>
    firstComplaint(
      listOf(messages).flatMap(({ content }) => listOf(content)),
      check,
    )

export const noFileParts: Rule = eachPart(({ type }) => type === "file" && "Invalid content part type: file")

/** The script's player pairs each call with its result in every protocol. Here, nothing may come between them. */
export const resultsFollowCalls: Rule = ({ messages }) => {
  const all = listOf(messages)
  return firstComplaint(all, ({ tool_calls }, at) => {
    const parted = all.slice(at + 1, at + 1 + listOf(tool_calls).length).some(({ role }) => role !== "tool")
    return (
      parted &&
      "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'."
    )
  })
}

/** OpenAI, Groq and DeepSeek document `content` as required without calls, and give it no least length. */
export const replyHasContent: Rule = ({ messages }) =>
  firstComplaint(listOf(messages), ({ role, content, tool_calls, function_call }, index) => {
    const empty = role === "assistant" && (content ?? tool_calls ?? function_call ?? null) === null
    return empty && `messages.${index}: an assistant message must have content or tool calls`
  })

/** Source: OpenAI's and DeepSeek's error texts. */
export const noEmptyTools: Rule = ({ tools }) =>
  Array.isArray(tools) && tools.length === 0 && "Invalid 'tools': empty array."
