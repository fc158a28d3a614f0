/** Unwraps an error body, however gateways have nested it, into its sentences, codes and fields. The work is bounded. */
import * as Predicate from "effect/Predicate"

export interface Unwrapped {
  /** The provider's sentences, outermost first. */
  readonly messages: Array<string>
  /** Each reported code, with the name of its field. */
  readonly codes: Array<{ readonly field: string; readonly value: string }>
  /** Every other plain value, by its name in lower case without separators. */
  readonly fields: Map<string, string>
}

const limits = { values: 2_000, depth: 16, items: 32, text: 1 << 20, message: 4_000, messages: 12, field: 200 }

const messageField =
  /^(|errors?|(error|err|status|upstream)?(message|msg)s?|details?|(error)?description|title|raw|cause|data|(response)?body|upstream(response|error))$/
const codeField =
  /^((error|err|sub|status|rawstatus|provider|providererror|http)?code|(error)?type|(http|upstream)?status|(block|finish|nativefinish|stop)?reason|quotaid)$/
/** These can repeat the request or the reply, whose words are neither evidence nor fit to store. */
const echoField =
  /^(inputs?|flaggedinput|prompt|messages|contents?|delta|text|output|instructions|system|tools|toolchoice|request(body)?(values)?|failedgeneration|ctx|usage|previouserrors)$/
/** These say what kind of frame it is, and nothing about the cause. */
const emptyCode = /^(|0|200|error|failed|none|null|stop|incomplete|response\.\w+|https?:.*|type\.googleapis\.com.*)$/i
const echoedRequest =
  /["']input["']:|\binput_value=|\b(?:received )?messages ?[=:] ?`?\[|\b(?:request body|payload) ?[=:]/i

/**
 * llama.cpp shows a piece of a chat template's source before the template's complaint. The piece is cut anywhere, so a
 * quotation that it leaves open would hide the complaint, and its words could be taken for the cause.
 */
const templateExcerpt =
  /(?:-{4,20}\s{1,4})?While executing \w{1,40} at line \d+, column \d+ in source:\n.{0,400}\n {0,400}\^\s/g

export const fieldName = (name: string): string =>
  name
    .slice(0, 80)
    .toLowerCase()
    .replace(/[^a-z\d]/g, "")

const parseJson = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** Cuts between words where it can, so that half a secret is not left to slip past screening. */
const bounded = (text: string): string => {
  if (text.length <= limits.message) return text
  const space = text.lastIndexOf(" ", limits.message)
  return text.slice(0, space > 0 ? space : limits.message)
}

/** A page's title or heading. The rest is markup, scripts and boilerplate. */
const titleOf = (page: string): string =>
  (/<(?:title|h1|message)\b[^<>]{0,200}>([^<]{1,300})</i.exec(page)?.[1] ?? "").replaceAll("&amp;", "&")

/** The named values of a payload that is not JSON: one that was cut short, or a Python dictionary. */
const loosePairs = (payload: string): ReadonlyArray<object> =>
  Array.from(
    bounded(payload)
      .replace(/["'](?:input|messages|request)["']:[^]*/, "")
      .matchAll(/["'](\w{1,40})["']: ?(?:"((?:[^"\\]|\\.)*)|'((?:[^'\\]|\\.)*)|(\d+))/g),
    ([, name = "", double, single, digits]) => ({ [name]: (double ?? single ?? digits)?.replace(/\\(["'])/g, "$1") }),
  )

/** Splits text into its own words and the payloads inside it. */
const open = (text: string): { readonly words: string; readonly inner?: unknown } => {
  if (/^(?:event|data|id):/.test(text) && /^data:/m.test(text)) {
    const frames = text.split("\n").filter((line) => line.startsWith("data:") && !line.includes("[DONE]"))
    return { words: "", inner: frames.slice(-limits.items).map((line) => line.slice("data:".length)) }
  }
  const whole = /^["[{]/.test(text) ? parseJson(text) : undefined
  if (whole !== undefined) return { words: "", inner: whole }
  const plain = text.replace(templateExcerpt, "")
  if (plain !== text) return { words: "", inner: plain }
  const page = text.search(/<(?:!doctype|html|head|body|\?xml|title|h1)\b/i)
  const start = text.search(/\{\s{0,40}\\?["']/)
  if (page >= 0 && (start < 0 || page < start)) return { words: text.slice(0, page) + titleOf(text.slice(page)) }
  if (start < 0) return { words: text }
  const before = text.slice(0, start)
  if (echoedRequest.test(before)) return { words: before }
  const end = text.lastIndexOf("}") + 1
  const payload = text.slice(start, end > start ? end : undefined)
  return {
    words: before.replace(/(?:\bb?['"]|\[)$/, "") + (end > start ? text.slice(end).replace(/^['"\]]/, "") : ""),
    inner: parseJson(payload) ?? parseJson(payload.replaceAll('\\"', '"')) ?? loosePairs(payload),
  }
}

export const unwrap = (body: unknown): Unwrapped => {
  const found: Unwrapped = { messages: [], codes: [], fields: new Map() }
  const budget = { values: limits.values, text: 2 * limits.text }

  const readText = (text: string, depth: number): void => {
    if (found.messages.length >= limits.messages || budget.text <= 0) return
    budget.text -= text.length
    const { words, inner } = open(text.slice(0, limits.text).trim())
    const message = (bounded(words).split(echoedRequest, 1)[0] ?? "").trim()
    if (/\p{L}/u.test(message) && !found.messages.includes(message)) found.messages.push(message)
    visit(inner, "", depth + 1)
  }

  const readValue = (value: string, field: string, depth: number): void => {
    if (codeField.test(field)) {
      if (emptyCode.test(value)) return
      // Some providers put a sentence where a code belongs.
      if (/^[\w.:#/-]{1,100}$/.test(value)) found.codes.push({ field, value })
      else readText(value, depth)
    } else if (messageField.test(field)) readText(value, depth)
    else if (value.length <= limits.field && !found.fields.has(field)) found.fields.set(field, value)
  }

  const visit = (value: unknown, field: string, depth: number): void => {
    if (depth > limits.depth || budget.values-- <= 0 || echoField.test(field)) return
    if (typeof value === "string") readValue(value, field, depth)
    else if (typeof value === "number" || typeof value === "boolean") {
      if (!messageField.test(field)) readValue(String(value), field, depth)
    } else if (Array.isArray(value)) for (const item of value.slice(0, limits.items)) visit(item, field, depth + 1)
    else if (Predicate.isObject(value)) {
      for (const name of Object.keys(value).slice(0, limits.values)) visit(value[name], fieldName(name), depth + 1)
    }
  }

  visit(body, "", 0)
  return found
}
