/** One request's way from Codex to the upstream and back. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { restoreHistory } from "./history.js"
import { type Fields, parseFields } from "./json.js"
import { withCatalog } from "./models.js"
import { makeReplyTranslator } from "./reply.js"
import { readBody, RequestRefused } from "./request-body.js"
import { offerEditFile } from "./tools.js"
import { type Answer, callUpstream, forwardable, isEventStream } from "./upstream.js"
import { baseDirectory } from "./workspace.js"

export interface Route {
  readonly upstream: URL
  readonly roots: ReadonlyArray<string>
  readonly maxRequestBytes: number
}

const targetOf = (upstream: URL, { pathname, searchParams }: URL) => {
  const target = new URL(upstream)
  target.pathname = (upstream.pathname.replace(/\/+$/, "") || "/v1") + pathname.slice("/v1".length)
  for (const [name, value] of searchParams) target.searchParams.append(name, value)
  return target
}

/** A stream that breaks just ends: Codex sees that the closing event is missing. */
const streamed = ({ status, headers, body }: Answer) =>
  new Response([204, 304].includes(status) ? null : Stream.toReadableStream(Stream.ignore(body)), { status, headers })

const mapJson = Effect.fnUntraced(function* (answer: Answer, change: (body: Fields) => Effect.Effect<Fields>) {
  if (answer.status !== 200) return streamed(answer)
  const text = yield* Stream.mkString(Stream.decodeText(answer.body))
  const body = parseFields(text)
  return new Response(body ? JSON.stringify(yield* change(body)) : text, { headers: answer.headers })
})

/** Frames keep their own bytes, comments and unknown fields included. */
const mapFrames = (answer: Answer, change: (frame: string) => Effect.Effect<string>) => {
  const body = Stream.decodeText(answer.body).pipe(
    Stream.mapAccum(
      () => "",
      (rest, text) => {
        const frames = (rest + text).split(/(?<=\n\r?\n)/)
        const open = /\n\r?\n$/.test(frames.at(-1) ?? "") ? "" : (frames.pop() ?? "")
        return [open, frames]
      },
      { onHalt: (rest) => (rest === "" ? [] : [rest]) },
    ),
    Stream.mapEffect(change),
    Stream.encodeText,
  )
  return streamed({ ...answer, body })
}

export const relay = Effect.fnUntraced(function* (request: Request, { upstream, roots, maxRequestBytes }: Route) {
  const { method, headers, signal } = request
  const url = new URL(request.url)
  if (headers.get("upgrade")?.toLowerCase() === "websocket") {
    return yield* new RequestRefused({ status: 426, message: "The router speaks HTTP only, not WebSocket" })
  }
  if (!url.pathname.startsWith("/v1/")) {
    return yield* new RequestRefused({ status: 404, message: "The router serves paths under /v1/" })
  }
  const send = (body: string | Uint8Array<ArrayBuffer> | null) =>
    callUpstream(targetOf(upstream, url), { method, headers: forwardable(headers), body, signal })

  const route = `${method} ${url.pathname}`
  if (route === "GET /v1/models") return yield* mapJson(yield* send(null), (list) => Effect.succeed(withCatalog(list)))
  const bytes = yield* readBody(request, maxRequestBytes)
  if (route !== "POST /v1/responses" && route !== "POST /v1/responses/compact") {
    return streamed(yield* send(bytes.length === 0 ? null : new Uint8Array(bytes)))
  }

  const sent = parseFields(bytes.toString())
  if (sent === undefined) return yield* new RequestRefused({ status: 400, message: "The body must be a JSON object" })
  const restored = Array.isArray(sent.input) ? { ...sent, input: restoreHistory(sent.input) } : sent
  const offer = offerEditFile(restored)
  const answer = yield* send(JSON.stringify(offer?.body ?? restored))
  // A compaction's output is history, not calls to run.
  if (offer === undefined || answer.status !== 200 || route.endsWith("/compact")) return streamed(answer)
  const translate = makeReplyTranslator(offer.layout, { base: yield* baseDirectory(sent, headers), roots })
  const streams = isEventStream(answer) || (sent.stream === true && !answer.headers.has("content-type"))
  return streams ? mapFrames(answer, translate.frame) : yield* mapJson(answer, translate.response)
})
