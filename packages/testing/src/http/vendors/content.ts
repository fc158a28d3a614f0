/** What vendors refuse in a request's text, pictures and tools, whatever its protocol. */
import * as Predicate from "effect/Predicate"
import { type Fields, fieldsOf, listOf, stringOf, textIn } from "../fields.js"
import { allOf, badToolName, firstComplaint, objectsIn, type Rule } from "./rule.js"

/** OpenAI and Anthropic report half of a surrogate pair as bad JSON. No source was found for the others, or for NUL. */
export const wellFormedText: Rule = (body) =>
  firstComplaint(
    [...objectsIn(body)].flatMap((object) => Object.entries(object).flat()),
    (text) =>
      typeof text === "string" &&
      (!text.isWellFormed() || text.includes("\0")) &&
      "The request body is not valid JSON: a string holds an unpaired surrogate or NUL",
  )

export const noEmptyReply: Rule = ({ messages, input }) =>
  firstComplaint(listOf(messages ?? input), ({ role, content, tool_calls }, index) => {
    const calls = listOf(tool_calls).length > 0 || listOf(content).some(({ type }) => type === "tool_use")
    const empty = role === "assistant" && !calls && textIn(content).trim() === ""
    return empty && `messages.${index}: an assistant message must have non-empty content or tool calls`
  })

const formats: Readonly<Record<string, (bytes: Buffer, text: string) => boolean>> = {
  "image/png": (_, text) => text.startsWith("\x89PNG\r\n\x1a\n") && text.includes("IEND"),
  "image/jpeg": (_, text) => text.startsWith("\xff\xd8\xff") && text.includes("\xff\xd9"),
  "image/gif": (_, text) => text.startsWith("GIF8") && text.endsWith(";"),
  "image/webp": (bytes, text) => text.startsWith("WEBP", 8) && bytes.readUInt32LE(4) + 8 <= bytes.length,
}

const picturesIn = ({ messages, input }: Fields) =>
  [...objectsIn(messages ?? input)].flatMap(({ type, source, image_url }) => {
    const { media_type, data } = fieldsOf(source)
    if (type === "image" && data !== undefined) return [{ mime: stringOf(media_type), data: stringOf(data) }]
    const url = stringOf(fieldsOf(image_url).url ?? image_url)
    return url.startsWith("data:")
      ? [{ mime: url.slice(5, url.indexOf(";")), data: url.slice(url.indexOf(",") + 1) }]
      : []
  })

/** `megabytes` is of base64. `side` is in pixels, and is checked for PNG. With `pdfs`, a PDF passes for one. */
export const pictures =
  (most: {
    readonly count: number
    readonly megabytes: number
    readonly side?: number
    readonly pdfs?: boolean
  }): Rule =>
  (body) => {
    const all = picturesIn(body)
    if (all.length > most.count) return `Too many images provided. This model supports up to ${most.count} images`
    return firstComplaint(all, ({ mime, data }) => {
      if (data.length > most.megabytes * 1024 * 1024) return `image exceeds ${most.megabytes} MB maximum`
      if (most.pdfs && mime === "application/pdf") return false
      const bytes = Buffer.from(data, "base64")
      if (bytes.length < 24 || !formats[mime]?.(bytes, bytes.toString("latin1"))) return "Could not process image"
      const side = mime === "image/png" ? Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) : 0
      return (
        side > (most.side ?? Infinity) &&
        `At least one of the image dimensions exceed max allowed size: ${most.side} pixels`
      )
    })
  }

/** Above 20 pictures, Claude takes only smaller ones. Those with a context of 200,000 tokens take fewer in all. */
export const claudePictures =
  (megabytes: number): Rule =>
  (body, protocol) => {
    const count = /claude-(3|[a-z]+-4([.-][0-5]\b|-\d{8}|$))/.test(stringOf(body.model)) ? 100 : 600
    const complaint = pictures({ count, megabytes, side: 8000 })(body, protocol)
    if (complaint || picturesIn(body).length <= 20) return complaint
    return (
      pictures({ count, megabytes, side: 2000 })(body, protocol) &&
      "At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels"
    )
  }

export const noPictures: Rule = (body) =>
  picturesIn(body).length > 0 && "Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`"

export const mostTools =
  (most: number): Rule =>
  ({ tools }) =>
    listOf(tools).length > most &&
    `Invalid 'tools': array too long. Expected an array with maximum length ${most}, but got an array with length ${listOf(tools).length} instead.`

/** A tool with no name is one of the vendor's own. */
export const eachToolName =
  (check: (name: string) => string | false): Rule =>
  ({ tools }) =>
    firstComplaint(listOf(tools), (tool, index) => {
      const { name } = fieldsOf(tool.function ?? tool)
      const complaint = name !== undefined && check(stringOf(name))
      return complaint && `tools.${index}.name: ${complaint}`
    })

export const toolNames = (longest: number): Rule => eachToolName((name) => badToolName(name, longest))

/** This is the error of OpenAI's chat completions. No source was found for the others. */
export const choiceNeedsTools: Rule = ({ tools, tool_choice }) =>
  tool_choice !== undefined && listOf(tools).length === 0 && "'tool_choice' is only allowed when 'tools' are specified."

/** A schema and every schema within it. */
export function* schemasIn(schema: Fields): Generator<Fields> {
  yield schema
  const named = [schema.properties, schema.$defs, schema.definitions].flatMap((map) => Object.values(fieldsOf(map)))
  const inner = [schema.items, schema.additionalProperties, schema.anyOf, schema.oneOf, schema.allOf].flat()
  for (const child of [...named, ...inner]) if (Predicate.isObject(child)) yield* schemasIn(child)
}

export const eachSchema =
  (check: (schema: Fields) => string | false | undefined): Rule =>
  ({ tools }) =>
    firstComplaint(listOf(tools), (tool) => {
      const { name, parameters, input_schema } = fieldsOf(tool.function ?? tool)
      const schema = parameters ?? input_schema
      const complaint = schema !== undefined && check(fieldsOf(schema))
      return complaint && `Invalid schema for function '${stringOf(name)}': ${complaint}`
    })

export const noneAtTop = (...keywords: ReadonlyArray<string>): Rule =>
  eachSchema(
    (schema) =>
      (schema.type !== "object" || keywords.some((keyword) => keyword in schema)) &&
      `schema must have type 'object' and not have '${keywords.join("'/'")}' at the top level.`,
  )

const typeName = /^(object|array|string|integer|number|boolean|null)$/

/** What a keyword may hold, from draft 7 of JSON Schema on. Source: the meta-schemas at json-schema.org. */
const keywordForms: ReadonlyArray<readonly [keywords: RegExp, holds: (value: unknown) => boolean]> = [
  [/^type$/, (value) => [value].flat().every((name) => typeName.test(stringOf(name)))],
  [
    /^required$/,
    (value) => Array.isArray(value) && value.every(Predicate.isString) && new Set(value).size === value.length,
  ],
  [/^(minimum|maximum|exclusiveM(in|ax)imum|multipleOf|m(in|ax)(Items|Length|Properties))$/, Predicate.isNumber],
  [/^(title|description|pattern|format)$/, Predicate.isString],
  [/^(enum|examples|anyOf|oneOf|allOf)$/, Array.isArray],
]

export const validKeywords: Rule = eachSchema((schema) =>
  firstComplaint([...schemasIn(schema)].flatMap(Object.entries<unknown>), ([keyword, value]) => {
    const invalid = keywordForms.some(([keywords, holds]) => keywords.test(keyword) && !holds(value))
    return invalid && `${JSON.stringify(value)} is not valid as '${keyword}'.`
  }),
)

/** Draft 2020-12, which has no list as `items`. */
export const validSchemas: Rule = allOf(
  validKeywords,
  eachSchema((schema) =>
    firstComplaint(
      schemasIn(schema),
      ({ items }) => Array.isArray(items) && "items is not of type 'object', 'boolean'.",
    ),
  ),
)

export const arraysHaveItems: Rule = eachSchema((schema) =>
  firstComplaint(
    schemasIn(schema),
    ({ type, items }) => [type].flat().includes("array") && !items && "array schema missing items.",
  ),
)
