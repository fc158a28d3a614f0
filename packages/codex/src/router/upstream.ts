/** Calls the upstream, and tries again under the retry policy until the first byte of a good reply. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { ProviderFault, RetryPolicy } from "keelson/engine"
import { patientFetch } from "#internal/runtime"
import { isFields, parseFields } from "./json.js"

export interface Answer {
  readonly status: number
  readonly headers: Headers
  readonly body: Stream.Stream<Uint8Array, ProviderFault>
}

/** Those of one connection or one encoding, and the router's own. */
const unforwarded =
  /^(host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|proxy-.*|content-(length|encoding)|accept-encoding|x-keelson-.*)$/

export const forwardable = (headers: Headers) => new Headers([...headers].filter(([name]) => !unforwarded.test(name)))

/** Node wraps the system's error in "fetch failed"; Bun throws it bare. */
const codeOf = (error: unknown): string | undefined => {
  if (!isFields(error)) return undefined
  return typeof error.code === "string" ? error.code : codeOf(error.cause)
}

/** Only the code is kept: an error's words can quote the URL, and with it a key. */
const broken = (stage: "request" | "stream") => (error: unknown) => {
  const code = codeOf(error)
  const lost = stage === "request" ? "unreachable" : "reset"
  return new ProviderFault({
    stage,
    code,
    transport: /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code ?? "") ? "certificate" : lost,
  })
}

interface FailedRequest {
  readonly fault: ProviderFault
  /** What the upstream said, if it said anything. */
  readonly answer?: Answer
}

const rejection = Effect.fnUntraced(function* (response: Response) {
  const { status } = response
  const bytes = yield* Effect.promise(() => response.bytes().catch(() => new Uint8Array()))
  const text = new TextDecoder().decode(bytes)
  const headers = Object.fromEntries(response.headers)
  return yield* Effect.fail<FailedRequest>({
    fault: new ProviderFault({ stage: "response", status, headers, body: parseFields(text) ?? text }),
    answer: { status, headers: forwardable(response.headers), body: Stream.make(bytes) },
  })
})

const firstByte = Effect.fnUntraced(function* ({ status, headers, body }: Response) {
  const answer: Answer = { status, headers: forwardable(headers), body: Stream.empty }
  if (body === null) return answer
  const reader = body.getReader()
  const read = Effect.tryPromise({ try: () => reader.read(), catch: broken("stream") })
  const first = yield* read
  if (first.done) {
    return isEventStream(answer) ? yield* new ProviderFault({ stage: "stream", transport: "truncated" }) : answer
  }
  const rest = Stream.unfold(undefined, () =>
    Effect.map(read, (next) => (next.done ? undefined : ([next.value, undefined] as const))),
  )
  return { ...answer, body: Stream.concat(Stream.make(first.value), rest) }
})

export const isEventStream = ({ headers }: Answer) => /event-stream/i.test(headers.get("content-type") ?? "")

const attempt = Effect.fnUntraced(function* (url: URL, init: RequestInit) {
  // The caller decides how long to wait: its hanging up aborts the call.
  const options = { ...init, ...patientFetch, redirect: "manual" as const }
  const unanswered = Effect.mapError((fault: ProviderFault): FailedRequest => ({ fault }))
  const response = yield* unanswered(Effect.tryPromise({ try: () => fetch(url, options), catch: broken("request") }))
  return yield* response.status >= 400 ? rejection(response) : unanswered(firstByte(response))
})

/** When the policy gives up, the upstream's last answer stands. It fails only if there was none. */
export const callUpstream = Effect.fnUntraced(function* (url: URL, init: RequestInit) {
  const policy = yield* RetryPolicy
  const wait = yield* Schedule.toStepWithSleep(policy.schedule)
  let last: Answer | undefined
  while (true) {
    const result = yield* Effect.result(attempt(url, init))
    if (result._tag === "Success") return result.success
    const { fault, answer } = result.failure
    last = answer ?? last
    if (yield* Effect.isSuccess(wait(policy.classify(fault, yield* Clock.currentTimeMillis)))) continue
    return last ?? (yield* fault)
  }
})
