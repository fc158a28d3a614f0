/** Keeps one event stream open: it resumes from its cursor, drops repeats, and gives up on a silent server. */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Sse from "effect/encoding/Sse"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Event } from "keelson/protocol"
import { Unauthorized } from "keelson/protocol/api"
import { type ApiClient, call, type ClientError, toClientError, Unreachable } from "./api.js"
import { backoff } from "./backoff.js"
import type { Connection } from "./state.js"

export interface Follower {
  readonly changed: (connection: Connection) => void
  /** Fetches the state afresh. Events wait meanwhile, so that all of them apply on top of it. */
  readonly resync: Effect.Effect<void, ClientError>
  readonly resumed: () => void
  /** `replayed` says that it was stored before this connection began. */
  readonly heard: (event: Event, replayed: boolean) => void
}

/** Where a client stands among the server's events. With no cursor, its state must be fetched. */
export interface Place {
  cursor: string | undefined
}

/** The server beats every ten seconds. */
const longestSilence = "25 seconds"
/** A server that accepts and then hangs up is backed off from like one that refuses. */
const steadyAfterMs = 5_000

const decodeEvent = Schema.decodeUnknownOption(Schema.fromJsonString(Event))
const decodeRefusal = Schema.decodeUnknownOption(
  Schema.fromJsonString(Schema.Struct({ data: Schema.Struct({ message: Schema.String }) })),
)

/** A cursor ends in the commit's position and, but for a commit's last event, the event's index. */
export const placeOf = (cursor: string) => {
  const [position, index] = cursor.slice(cursor.lastIndexOf(":") + 1).split(".")
  return { position: Number(position), index: Number(index ?? Infinity) }
}

/** A cursor begins with the id of the server's database. */
export const journalOf = (cursor: string): string => cursor.slice(0, cursor.lastIndexOf(":"))

const follows = (cursor: string, earlier: string): boolean => {
  const [a, b] = [placeOf(cursor), placeOf(earlier)]
  return a.position > b.position || (a.position === b.position && a.index > b.index)
}

/** Events that this version cannot read are left out. */
const makeReader = () => {
  const decoder = new TextDecoder()
  const events: Array<Event> = []
  const parser = Sse.makeParser(
    (frame) => {
      if (frame._tag === "Event") events.push(...Option.toArray(decodeEvent(frame.data)))
    },
    // An event is as large as the server's own limits let it be.
    { maxEventSize: Infinity },
  )
  return (bytes: Uint8Array): ReadonlyArray<Event> => {
    parser.feed(decoder.decode(bytes, { stream: true }))
    return events.splice(0)
  }
}

const openStream = Effect.fnUntraced(function* (api: ApiClient, after: string | undefined) {
  const response = yield* call(api.event.subscribe({ query: { after }, responseMode: "response-only" }), longestSilence)
  if (response.status !== 200) {
    const refusal = Option.getOrUndefined(decodeRefusal(yield* call(response.text)))
    const message = refusal?.data.message ?? `The server answered with status ${response.status}`
    return yield* response.status === 401 ? new Unauthorized({ message }) : new Unreachable({ message })
  }
  return response.stream.pipe(
    Stream.mapError(toClientError),
    Stream.timeoutOrElse({
      duration: longestSilence,
      orElse: () => Stream.fail(new Unreachable({ message: "The server fell silent" })),
    }),
    Stream.map(makeReader()),
  )
})

export const follow = Effect.fnUntraced(function* (api: ApiClient, follower: Follower, place: Place) {
  let replayUntil = 0
  let liveSince: number | undefined

  const greet = Effect.fnUntraced(function* (event: Extract<Event, { type: "server.connected" }>) {
    replayUntil = event.properties.replayUntil ?? 0
    if (place.cursor === undefined || event.properties.resync) {
      // If the fetch fails, the next connection must start afresh too.
      place.cursor = undefined
      yield* follower.resync
      place.cursor = event.cursor
    } else follower.resumed()
    liveSince = yield* Clock.currentTimeMillis
    follower.changed({ type: "live" })
  })

  const receive = Effect.fnUntraced(function* (events: ReadonlyArray<Event>) {
    for (const event of events) {
      if (event.type === "server.connected") {
        if (liveSince === undefined) yield* greet(event)
      } else if (event.cursor === undefined) follower.heard(event, false)
      else if (place.cursor === undefined || follows(event.cursor, place.cursor)) {
        place.cursor = event.cursor
        follower.heard(event, placeOf(event.cursor).position <= replayUntil)
      }
    }
  })

  for (let attempt = 1; ; attempt++) {
    const why = yield* Stream.runForEach(Stream.unwrap(openStream(api, place.cursor)), receive).pipe(
      Effect.match({
        onSuccess: () => ({ reason: "The server closed the connection" }),
        onFailure: ({ _tag, message }) => ({ reason: message, ...(_tag === "Unauthorized" && { signedOut: true }) }),
      }),
      Effect.catchDefect((defect) => {
        // An event may have been applied in part, so the next connection starts afresh.
        place.cursor = undefined
        const logged = Effect.logError("Following the server met a defect.", Cause.die(defect))
        return Effect.as(logged, { reason: String(defect) })
      }),
    )
    const now = yield* Clock.currentTimeMillis
    if (now - (liveSince ?? now) >= steadyAfterMs) attempt = 1
    liveSince = undefined
    const wait = yield* backoff(attempt)
    follower.changed({ type: "reconnecting", attempt, next: now + wait, ...why })
    yield* Effect.sleep(wait)
  }
})
