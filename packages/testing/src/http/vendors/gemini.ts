/** What Gemini refuses in chat completions. */
import { fieldsOf, listOf, stringOf } from "../fields.js"
import { noFileParts } from "./chat.js"
import * as Content from "./content.js"
import { allOf, firstComplaint, noFields, type Rule } from "./rule.js"

/** What Gemini's calls are signed with. */
export const thoughtSignature = "c2lnbmVkLWNhbGw="

/**
 * Source: `Schema` in googleapis/js-genai, and the errors in github.com/zed-industries/zed/issues/44875. They are of the native
 * API. No source says which other keywords the compatible one takes out by itself.
 */
const geminiKeywords =
  /^(type|format|title|description|nullable|default|example|enum|anyOf|properties|propertyOrdering|required|items|pattern|minimum|maximum|(min|max)(Items|Length|Properties))$/

export const geminiSchemas = Content.eachSchema((root) =>
  firstComplaint(Content.schemasIn(root), (schema) => {
    const unknown = Object.keys(schema).find((keyword) => !geminiKeywords.test(keyword))
    if (unknown !== undefined) return `Unknown name "${unknown}": Cannot find field.`
    if (Array.isArray(schema.type)) return "Proto field is not repeating, cannot start list."
    if (schema.type === "array" && Object.keys(fieldsOf(schema.items)).length === 0) return "items: missing field."
    if (schema.enum !== undefined && schema.type !== "string") return "enum: only allowed for STRING type."
    if ([schema.enum ?? []].flat().some((value) => typeof value !== "string"))
      return "enum: Invalid value (TYPE_STRING)."
    const missing = [schema.required ?? []].flat().some((name) => !(stringOf(name) in fieldsOf(schema.properties)))
    return missing && "required: property is not defined."
  }),
)

const standInSignatures = new Set<unknown>(["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"])

/** Only the steps since the user last spoke are checked, and only the first call of each. */
export const signedCalls: Rule = ({ messages }) => {
  const all = listOf(messages)
  return firstComplaint(all.slice(all.findLastIndex(({ role }) => role === "user") + 1), ({ tool_calls }) => {
    const [first] = listOf(tool_calls)
    const signature = fieldsOf(fieldsOf(first?.extra_content).google).thought_signature
    if (first === undefined || signature === thoughtSignature || standInSignatures.has(signature)) return false
    return signature
      ? "Corrupted thought signature."
      : "Function call is missing a thought_signature in functionCall parts."
  })
}

/** Source: `FunctionDeclaration` and `Tool` in googleapis/js-genai. */
const declarations: Rule = allOf(
  Content.mostTools(512),
  Content.eachToolName(
    (name) =>
      !/^[a-z_][\w.:-]{0,127}$/i.test(name) && "Invalid function name. Must start with a letter or an underscore.",
  ),
)

/** Source: github.com/google-gemini/gemini-cli/issues/11814. */
const opensWithoutCall: Rule = ({ messages }) =>
  listOf(listOf(messages).find(({ role }) => role !== "system" && role !== "developer")?.tool_calls).length > 0 &&
  "Please ensure that function call turn comes immediately after a user turn or after a function response turn."

export const geminiChat: Rule = allOf(
  // Google publishes no list. These are from its errors, such as github.com/ed-donner/agents/issues/45.
  (body, protocol) => noFields("store", "metadata", "reasoning", "top_k")({ ...body, messages: [] }, protocol),
  // No page of Google's says so, but many users report this error, and that a PDF is read as an `image_url`.
  noFileParts,
  declarations,
  geminiSchemas,
  opensWithoutCall,
)
