/** Posts a request and streams the reply through a protocol's decoder. */
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Sse from "effect/encoding/Sse"
import type * as Pull from "effect/Pull"
import type * as Scope from "effect/Scope"
import { Limits, type ModelEvent, type ProviderFault } from "keelson/engine"
import { ReplyMeter } from "#internal/engine"
import { parseJson } from "../json.js"
import { connect, type Connection } from "./connection.js"
import type { Endpoint } from "./endpoint.js"
import { bodyOf, errorBodyLimit, type Facts, responseFault } from "./faults.js"
import { type Decoder, Reply } from "./reply.js"

/** The most characters in one frame, or in a reply that is not streamed. */
const frameLimit = 32 * 1024 * 1024
/** How long a complete reply waits for its usage, and an error status for its body. */
const trailerMillis = 2000

const truncated: Facts = { transport: "truncated", detail: "The stream ended before the reply was complete" }
const tooLarge: Facts = { ...ReplyMeter.endless, detail: `A frame has over ${frameLimit} characters` }

interface Framing {
  feed(text: string): void
  end(): void
}

const eventFraming = (decoder: Decoder, reply: Reply): Framing => {
  let ended = false
  const parser = Sse.makeParser(
    (event) => {
      if (event._tag !== "Event" || reply.ending !== undefined) return
      // Some servers leave out the last blank line, but half a frame is a cut and not a frame.
      if (!ended || parseJson(event.data) !== undefined || event.data === "[DONE]") {
        decoder.frame(event.data, event.event)
      }
    },
    { maxEventSize: frameLimit },
  )
  return {
    feed: (text) => parser.feed(text) && reply.fail(tooLarge),
    end: () => {
      ended = true
      parser.feed("\n\n")
    },
  }
}

const wholeFraming = (decoder: Decoder, reply: Reply): Framing => {
  let body = ""
  return {
    feed: (text) => {
      body += text
      if (body.length > frameLimit) reply.fail(tooLarge)
    },
    end: () => {
      const json = parseJson(body)
      if (json !== undefined) decoder.whole(json)
      else reply.fail({ transport: "malformed", detail: "The response is neither events nor JSON", body: bodyOf(body) })
    },
  }
}

/** Goes by the first character, because gateways mislabel both kinds of body. */
const framingFor = (start: string) => (/^\s*[{[<]/.test(start) ? wholeFraming : eventFraming)

const pullEvents = (
  connection: Connection,
  makeDecoder: (reply: Reply) => Decoder,
  limits: Limits,
): Pull.Pull<Arr.NonEmptyReadonlyArray<ModelEvent>, ProviderFault> => {
  const reply = new Reply(limits)
  const decoder = makeDecoder(reply)
  const most = ReplyMeter.responseLimit(limits)
  let received = 0
  let framing: Framing | undefined

  const stop = (facts: Facts) => {
    if (reply.ending !== undefined) return
    if (decoder.complete) decoder.finish()
    else reply.fail(facts)
  }
  const feed = (text: string | undefined) => {
    if (text === undefined) {
      framing?.end()
      return stop(truncated)
    }
    if (framing === undefined && text.trim() !== "") framing = framingFor(text)(decoder, reply)
    framing?.feed(text)
    if (reply.ending === "finished") connection.keepAlive()
    received += text.length
    const detail = received > most ? `The response has over ${most} characters` : reply.withheld.fault?.detail
    if (detail) stop({ ...ReplyMeter.endless, detail })
  }
  const step = Effect.match(connection.read, { onSuccess: feed, onFailure: stop })
  const trailers = Effect.timeoutOrElse(Effect.repeat(step, { until: () => reply.ending !== undefined }), {
    duration: trailerMillis,
    orElse: () => Effect.sync(() => stop(truncated)),
  })

  const pull: ReturnType<typeof pullEvents> = Effect.suspend(() => {
    const events = reply.take()
    if (Arr.isArrayNonEmpty(events)) return Effect.succeed(events)
    if (reply.ending === undefined) return Effect.andThen(decoder.complete ? trailers : step, pull)
    return reply.ending === "finished" ? Cause.done() : Effect.fail(responseFault(connection.response, reply.ending))
  })
  return pull
}

/** The status is the fact that matters, so a body that is cut, endless or late gives what came of it. */
const refusal = Effect.fnUntraced(function* ({ response, read }: Connection) {
  let text = ""
  const gather = Effect.repeat(
    Effect.tap(read, (piece) => Effect.sync(() => (text += piece ?? ""))),
    { until: (piece) => piece === undefined || text.length > errorBodyLimit },
  )
  yield* Effect.ignore(Effect.timeout(gather, trailerMillis))
  return yield* responseFault(response, { body: bodyOf(text.slice(0, errorBodyLimit)) })
})

export const openReply = (
  endpoint: Endpoint,
  body: string,
  makeDecoder: (reply: Reply) => Decoder,
  scope: Scope.Scope,
) =>
  Effect.flatMap(connect(endpoint, body, scope), (connection) =>
    connection.response.ok
      ? Limits.useSync((limits) => pullEvents(connection, makeDecoder, limits))
      : refusal(connection),
  )
