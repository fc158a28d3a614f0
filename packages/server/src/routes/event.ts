/** The event streams. Events are pulled only as fast as the socket takes them; the engine cuts off one who lags. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import type { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Response from "effect/http/HttpServerResponse"
import * as Stream from "effect/Stream"
import { type EventOptions, Sessions, type SessionsService } from "keelson/engine"
import type { Event } from "keelson/protocol"
import { Api } from "keelson/protocol/api"
import { currentCaller } from "../caller.js"
import { makeStreamLimit } from "../open-streams.js"
import { jsonPieces, type Piece, toBytes } from "../shared-bytes.js"
import { type Site, toWireSession } from "../site.js"
import { isOpenCode, withAskedCalls } from "../view/opencode-dialog.js"

type Render = (events: ReadonlyArray<Event>) => Effect.Effect<Iterable<Piece>>

const heartbeats = Stream.fromEffectRepeat(
  Clock.currentTimeMillis.pipe(
    Effect.map((now): Event => ({ id: `evt_heartbeat_${now}`, type: "server.heartbeat", properties: {} })),
    Effect.delay("10 seconds"),
  ),
)

const serialise = (site: Site, event: Event): ReadonlyArray<Piece> =>
  jsonPieces(
    event.type === "session.created" || event.type === "session.updated" || event.type === "session.deleted"
      ? { ...event, properties: { ...event.properties, info: toWireSession(site, event.properties.info) } }
      : event,
  )

/**
 * One commit may have thousands of events, so each is written only when the socket wants it. With an opening, it is
 * wrapped as that object's `payload`. JSON holds no raw line break, so one `data` line is always enough.
 */
function* framesOf(
  site: Site,
  events: ReadonlyArray<Event>,
  openingAt?: (index: number) => string | undefined,
): Iterable<Piece> {
  let index = 0
  for (const event of events) {
    const opening = openingAt?.(index++)
    const start = event.cursor === undefined ? "data: " : `id: ${event.cursor}\ndata: `
    yield opening === undefined ? start : `${start}${opening}"payload":`
    for (const piece of serialise(site, event)) yield piece
    yield opening === undefined ? "\n\n" : "}\n\n"
  }
}

const plainFrames =
  (site: Site): Render =>
  (events) =>
    Effect.succeed(framesOf(site, events))

/** Wrapped with no directory, for a tenant's caller. */
const bareGlobalFrames =
  (site: Site): Render =>
  (events) =>
    Effect.succeed(framesOf(site, events, () => "{"))

const rememberedDirectories = 4096

/** Wraps each event as `{directory, payload}`. A session's directory never changes, so it is looked up once. */
const globalFrames = (site: Site, sessions: SessionsService): Render => {
  const openings = new Map<string, string>()
  const opening = (directory = site.directory) =>
    directory === undefined ? "{" : `{"directory":${JSON.stringify(directory)},`
  const lookUp = (sessionID: string) =>
    Effect.match(sessions.get(sessionID), {
      onFailure: () => opening(),
      onSuccess: ({ directory }) => {
        if (openings.size >= rememberedDirectories) openings.clear()
        openings.set(sessionID, opening(directory))
        return opening(directory)
      },
    })
  return Effect.fnUntraced(function* (events) {
    const starts: Array<string> = []
    for (const event of events) {
      const sessionID = "sessionID" in event.properties ? event.properties.sessionID : undefined
      starts.push(sessionID === undefined ? "{" : (openings.get(sessionID) ?? (yield* lookUp(sessionID))))
    }
    return framesOf(site, events, (index) => starts[index])
  })
}

/** A large prompt is being encoded for the model just then, and the two together would hold other sessions up. */
const isLarge = (event: Event): boolean =>
  event.type === "message.part.updated" &&
  event.properties.part.type === "text" &&
  event.properties.part.text.length > 4 * 1024 * 1024
const afterModelRequest = "250 millis"

const respond = <E>(events: Stream.Stream<Event, E>, render: Render) =>
  events.pipe(
    // Whether it lagged or storage failed, the client's remedy is the same: reconnect from its last id.
    Stream.catch(() => Stream.empty),
    Stream.merge(heartbeats, { haltStrategy: "left" }),
    Stream.chunks,
    Stream.mapEffect((batch) => (batch.some(isLarge) ? Effect.delay(render(batch), afterModelRequest) : render(batch))),
    toBytes,
    (body) =>
      Response.stream(body, {
        contentType: "text/event-stream",
        headers: { "cache-control": "no-cache, no-transform", "x-accel-buffering": "no" },
      }),
  )

export const eventRoutes = (site: Site) =>
  HttpApiBuilder.group(
    Api,
    "event",
    Effect.fnUntraced(function* (handlers) {
      const sessions = yield* Sessions
      const counted = yield* makeStreamLimit
      const listen =
        (render: Render) =>
        ({ query, request }: { readonly query: EventOptions; readonly request: HttpServerRequest }) => {
          // A browser reconnects to the same URL, so the header is the newer of the two.
          const after = request.headers["last-event-id"] || query.after || undefined
          return counted(Effect.map(sessions.subscribe({ ...query, after }), (events) => respond(events, render)))
        }
      const frames = globalFrames(site, sessions)
      const forOpenCode = listen((events) => Effect.flatMap(withAskedCalls(sessions, events), frames))
      const [whole, bare] = [listen(frames), listen(bareGlobalFrames(site))]
      return handlers.handleAll({
        subscribe: listen(plainFrames(site)),
        global: (given) =>
          Effect.flatMap(currentCaller, (caller) =>
            (caller ? bare : isOpenCode(given.request) ? forOpenCode : whole)(given),
          ),
      })
    }),
  )
