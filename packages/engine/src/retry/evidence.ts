/** Everything that a failed call says about its cause, in one shape for the rules to read. */
import type { ProviderFault } from "../domain/model.js"
import { fieldName, unwrap } from "./envelope.js"
import { readTiming, type Timing } from "./waits.js"

export interface Evidence extends Timing {
  readonly fault: ProviderFault
  /** The innermost HTTP error status: a gateway's own may hide the provider's, and a stream's is 200. */
  readonly status: number | undefined
  /** The provider's sentences, outermost first. */
  readonly messages: ReadonlyArray<string>
  /** Codes as they were reported, the most telling first. */
  readonly codes: ReadonlyArray<string>
  /** The sentences and the specific codes as lower-case words, without links. */
  readonly words: string
  /** The body's other values and the headers, by name in lower case without separators. */
  readonly fields: ReadonlyMap<string, string>
  readonly headers: ReadonlyMap<string, string>
}

/** Codes that providers put on failures of many kinds, so that any wording outranks them. */
const genericCode =
  /^(ratelimit(ed|exceeded)?|toomanyrequests|throttling|resourceexhausted|invalid(request|argument|parameter)|badrequest|validation|api|server|internal(server)?|upstream|serviceunavailable|unavailable|permission(denied)?|forbidden|authentication|unknown)(error|exception)?$/

const longestHeader = 200

const isStatus = (code: string): boolean => /^[45]\d\d$/.test(code)
const isGeneric = (code: string): boolean => genericCode.test(fieldName(code))

const toWords = (text: string): string =>
  text
    .replace(/https?:\/\/\S+/g, " ")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_`'"’ \t]+|(?<=[a-z])[-.](?=[a-z])/gi, " ")
    .toLowerCase()

/** A status that a gateway passes on in its own sentence. */
const quotedStatus =
  /(?:\bstatus(?:[ _]code)?|\berror code|\bHTTP|\bAPI error|\breturned)[:= (]{1,3}([45]\d\d)\b|^[<[]?([45]\d\d)[>\]: ]/im
/** Zhipu's "[1310][…]" and MiniMax's "… (1008)". */
const quotedCode = /^\[(\d{4})\]|(?<!tokens |length |allowed |size )\(([12]\d{3})\)$/m

export const gather = (fault: ProviderFault, now: number): Evidence => {
  const { messages, codes: reported, fields } = unwrap(fault.body ?? fault.detail)
  const headers = new Map(
    Object.entries(fault.headers ?? {})
      .filter(([, value]) => value.length <= longestHeader)
      .map(([name, value]) => [fieldName(name), value.trim()]),
  )
  const text = messages.join("\n")
  const all = [
    fault.code,
    ...reported.filter(({ field }) => field.endsWith("code")).map(({ value }) => value),
    ...reported.map(({ value }) => value),
    headers.get("xamznerrortype")?.split(":")[0],
  ].filter((code) => code !== undefined)
  const named = [...new Set(all)].filter((code) => !isStatus(code)).slice(0, 32)
  const specific = named.filter((code) => !isGeneric(code))
  const quoted = quotedCode.exec(text)?.slice(1).find(Boolean)

  const own = fault.status !== undefined && fault.status >= 300 ? fault.status : undefined
  const passedOn = all.findLast(isStatus) ?? quotedStatus.exec(text)?.slice(1).find(Boolean)
  const status = passedOn === undefined ? own : Number(passedOn)
  return {
    fault,
    status,
    messages,
    codes: [...new Set([...specific, ...(quoted === undefined ? [] : [quoted]), ...named])],
    words: toWords([...messages, ...specific].join("\n")),
    fields,
    headers,
    ...readTiming({ headers, fields, text, limited: status === 429 || own === 429 }, now),
  }
}
