/** Reads an agent's JSON-RPC error as a failure. Only named fields are taken from its `data`, never the whole. */
import * as Predicate from "effect/Predicate"
import { type Failure, FailureTag } from "keelson/protocol"
import type { TransportFailed } from "../client/transport.js"

export type Stage =
  | "connect"
  | "initialize"
  | "session/new"
  | "session/load"
  | "session/resume"
  | "configure"
  | "prompt"

export interface RpcError {
  readonly code: number
  readonly message: string
  readonly data?: unknown
}

/** Agents agree on no names. In each list, the first that is present wins. */
const names = {
  detailCode:
    "detailCode detail_code codexErrorInfo codex_error_info errorCode error_code code errorKind errorName reason tag type",
  message: "message details detail error",
  retryHint: "retryHint retry_hint retryable isRetryable retriable willRetry will_retry",
  retryAfterMs: "retryAfterMs retry_after_ms",
  resetAt: "resetAt",
  status: "status statusCode status_code httpStatusCode http_status_code",
  requestID: "requestID requestId request_id",
  tag: "tag _tag",
}

/** Matched against the detail code, in lower case and without separators. */
const detailTags: ReadonlyArray<readonly [RegExp, FailureTag]> = [
  [/usagelimit|quota|billing|budgetexceeded/, "QuotaExhausted"],
  [/ratelimit|toomanyrequests/, "RateLimited"],
  [/overloaded/, "Overloaded"],
  [/contextwindow|contextlength|contextoverflow/, "ContextOverflow"],
  [/unauthori[sz]ed|authenticat|auth(error|failed|required)|invalidapikey/, "AuthFailed"],
  [/contentfilter|contentpolicy|cyberpolicy/, "ContentFiltered"],
  [/streamdisconnected|streaminterrupted/, "StreamInterrupted"],
  [/connectionfailed|networkerror|econn/, "NetworkError"],
  [/servererror/, "ServerError"],
  [/badrequest|invalidrequest/, "InvalidRequest"],
]

const statusTags: ReadonlyArray<readonly [RegExp, FailureTag]> = [
  [/^40[13]$/, "AuthFailed"],
  [/^402$/, "QuotaExhausted"],
  [/^429$/, "RateLimited"],
  [/^(503|529)$/, "Overloaded"],
  [/^5\d\d$/, "ServerError"],
]

const codeTags: ReadonlyArray<readonly [RegExp, FailureTag]> = [
  [/^-32000$/, "AuthFailed"],
  [/^-32(002|60[012])$/, "InvalidRequest"],
]

const internalError = -32603

type Fields = Readonly<Record<string, unknown>>

const lookUp = (table: typeof codeTags, key: string | number | undefined) =>
  table.find(([pattern]) => pattern.test(String(key ?? "")))?.[1]

/** Codex writes a code that has details as an object with one key. */
const variantOf = (data: Fields): Fields => {
  const info = data.codexErrorInfo ?? data.codex_error_info
  const [code, details] = (Predicate.isObject(info) && Object.entries(info)[0]) || []
  return { detailCode: code, ...(Predicate.isObject(details) ? details : {}) }
}

const placesIn = (data: unknown): ReadonlyArray<Fields> =>
  Predicate.isObject(data)
    ? [data, variantOf(data), data.error, data.details, data.cause].filter(Predicate.isObject)
    : [{ message: data }]

const isText = (value: unknown): value is string => typeof value === "string" && value.trim() !== ""
const isNumber = (value: unknown): value is number => Number.isFinite(value)
const isCode = (value: unknown): value is string | number => isNumber(value) || (isText(value) && !/\s/.test(value))
const isTag = (value: unknown): value is FailureTag => FailureTag.literals.some((tag) => tag === value)

const isIDName = (name: string) => /^[a-zA-Z_]{1,30}(Id|ID|_id)$/.test(name) && !names.requestID.includes(name)

const idsIn = (places: ReadonlyArray<Fields>): Failure["ids"] => {
  const found = places.flatMap(({ ids, ...fields }) => [
    ...Object.entries(Predicate.isObject(ids) ? ids : {}).filter(([name]) => /^[a-zA-Z_]{1,32}$/.test(name)),
    ...Object.entries(fields).filter(([name]) => isIDName(name)),
  ])
  const ids = found.flatMap(([name, id]) => (isCode(id) ? [[name, String(id)] as const] : [])).slice(0, 12)
  return ids.length > 0 ? Object.fromEntries(ids) : undefined
}

export const fromRpcError = (stage: Stage, { code, message, data }: RpcError): Failure => {
  const places = placesIn(data)
  const find = <A>(field: keyof typeof names, fits: (value: unknown) => value is A): A | undefined =>
    names[field]
      .split(" ")
      .flatMap((name) => places.map((place) => place[name]))
      .find(fits)
  const detailCode = find("detailCode", isCode)?.toString()
  const [status, retryHint] = [find("status", isNumber), find("retryHint", Predicate.isBoolean)]
  const more = find("message", isText)
  const tag =
    find("tag", isTag) ??
    lookUp(detailTags, detailCode?.toLowerCase().replaceAll(/[^a-z]/g, "")) ??
    lookUp(statusTags, status) ??
    lookUp(codeTags, code)
  const bare = code === internalError && [detailCode, status, retryHint].every(Predicate.isUndefined)
  return {
    _tag: tag ?? "UnknownFailure",
    stage,
    message: more === undefined || message.includes(more) ? message : `${message}: ${more}`,
    code: String(code),
    detailCode,
    status,
    retryHint,
    retryAfterMs: find("retryAfterMs", isNumber),
    resetAt: find("resetAt", isNumber),
    requestID: find("requestID", isText),
    ids: idsIn(places),
    undiagnosed: bare || undefined,
  }
}

export const unusable = (stage: Stage, message: string, advice?: string): Failure => ({
  _tag: "InvalidRequest",
  stage,
  message,
  advice,
})

export const malformed = (stage: Stage): Failure => ({
  _tag: "UnknownFailure",
  stage,
  detailCode: "malformed_answer",
  message: "The agent's answer does not follow ACP.",
})

export const timedOut = (stage: Stage, millis: number): Failure => ({
  _tag: "NetworkError",
  stage,
  detailCode: "timeout",
  message: `The agent did not answer within ${millis} ms.`,
  advice: "Check that it speaks ACP, or give it a longer timeout.",
})

const transportTags = {
  spawn: "InvalidRequest",
  connect: "NetworkError",
  exit: "StreamInterrupted",
  closed: "StreamInterrupted",
} as const

/** A long tail may begin inside a secret, which screening would then miss. So only whole lines of it are kept. */
const lastLines = (stderr = ""): string =>
  stderr
    .split("\n")
    .slice(stderr.length > 1000 ? 1 : 0)
    .slice(-5)
    .join("\n")

export const fromTransport = (stage: Stage, { reason, message, status, stderr }: TransportFailed): Failure => ({
  _tag: lookUp(statusTags, status) ?? transportTags[reason],
  stage,
  detailCode: reason,
  status,
  message: [message, lastLines(stderr)].filter(isText).join(": "),
})
