/** A whole chat as one stream: its history, and then each message again whenever it changes. */
import * as Effect from "effect/Effect"
import * as Response from "effect/http/HttpServerResponse"
import * as Stream from "effect/Stream"
import type { SessionsService } from "keelson/engine"
import type { Event, Snapshot } from "keelson/protocol"
import { describeSleep, foldMessages, isAfter } from "#internal/protocol"
import type { ChatFrame, ChatMessage } from "#internal/protocol/api"
import { dataFrame, jsonPieces, type Piece, samePieces, toBytes } from "../shared-bytes.js"
import { findChat, withSubagents } from "./reading.js"
import { historyOf, shownParts } from "./turns.js"
import { waitingCalls, waitOf } from "./waits.js"

const heartbeats = Stream.fromEffectRepeat(Effect.as(Effect.sleep("10 seconds"), ": waiting\n\n"))
const headers = { "cache-control": "no-cache, no-transform", "x-accel-buffering": "no" }
/** Events gather for this long after a frame, so that a fast model does not cost a message for each token. */
const pause = Effect.sleep("50 millis")

const write = (frame: ChatFrame): ReadonlyArray<Piece> => dataFrame(frame)

const respond = (frames: Stream.Stream<string | ReadonlyArray<Piece>, unknown>) => {
  const body = frames.pipe(
    // Whatever cut it off, the page connects again and gets everything.
    Stream.catch(() => Stream.empty),
    Stream.merge(heartbeats, { haltStrategy: "left" }),
    toBytes,
  )
  return Response.stream(body, { contentType: "text/event-stream", headers })
}

/** A run that only waits, for a person or a timer, leaves the page ready. */
const statusOf = (snapshot: Snapshot): ChatFrame["status"] => {
  if (snapshot.status.type === "idle" || describeSleep(snapshot.status) !== undefined) return "ready"
  const last = snapshot.messages.at(-1)
  if (last?.info.role !== "assistant") return "submitted"
  const waiting = waitingCalls(snapshot)
  const calls = last.parts.filter((part) => part.type === "tool")
  const isAtWork = calls.some((call) => call.state.status === "running" && !waitOf(call, waiting))
  const waits = calls.some((call) => waitOf(call, waiting)) || (calls.length > 0 && waiting.length > 0 && !isAtWork)
  return waits && !isAtWork ? "ready" : "streaming"
}

/** The turn that has this message, and those after it. */
const turnsFrom = (snapshot: Snapshot, messageID: string): Snapshot => {
  const { messages } = snapshot
  const at = messages.findLastIndex(({ info }) => info.id === messageID)
  const start = messages.findLastIndex(
    (message, index) => index <= at && message.info.role === "user" && shownParts(message).length > 0,
  )
  return { ...snapshot, messages: messages.slice(Math.max(start, 0)) }
}

const followSession = Effect.fnUntraced(function* (sessions: SessionsService, sessionID: string) {
  // Listening starts first, so that nothing falls between the snapshot and the events.
  const events = yield* sessions.subscribe({ sessionID })
  const read = Effect.flatMap(sessions.snapshot(sessionID), (own) => withSubagents(sessions, own))
  let snapshot = yield* read
  let sent = new Map<string, ReadonlyArray<Piece>>()
  let before = { order: "", status: "" }

  const changes = (messages: ReadonlyArray<ChatMessage>, isWhole: boolean): ReadonlyArray<Piece> => {
    const texts = new Map(messages.map((message) => [message.id, jsonPieces(message)]))
    const changed = messages.filter(({ id }) => !samePieces(sent.get(id), texts.get(id)))
    if (isWhole) sent = texts
    else for (const [id, text] of texts) sent.set(id, text)
    const ids = isWhole ? [...texts.keys()] : undefined
    const now = { order: ids ? JSON.stringify(ids) : before.order, status: statusOf(snapshot) }
    const isReordered = now.order !== before.order
    if (changed.length === 0 && !isReordered && now.status === before.status) return []
    before = now
    return write({ sessionID, status: now.status, changed, ids: isReordered ? ids : undefined })
  }
  const whole = () => changes(historyOf(snapshot), true)

  const advance = Effect.fnUntraced(function* (batch: ReadonlyArray<Event>) {
    const deltas = batch.filter((event) => event.type === "message.part.delta")
    if (deltas.length < batch.length) {
      snapshot = yield* read
      return whole()
    }
    // Tokens are most of the events, and they cost only their own turn.
    const own = deltas.filter((event) => event.properties.sessionID === sessionID && isAfter(snapshot.seq, event))
    if (!own[0]) return []
    snapshot = { ...snapshot, messages: own.reduce(foldMessages, snapshot.messages) }
    const recent = historyOf(turnsFrom(snapshot, own[0].properties.messageID))
    return recent.every(({ id }) => sent.has(id)) ? changes(recent, false) : whole()
  })

  return Stream.concat(
    Stream.succeed(whole()),
    events.pipe(
      Stream.chunks,
      Stream.flatMap((batch) =>
        Stream.concat(Stream.fromEffect(advance(batch)), Stream.drain(Stream.fromEffect(pause))),
      ),
    ),
  )
})

/** A chat that does not exist yet is empty, and its stream ends once it does, so that the page connects to it. */
export const streamChat = Effect.fnUntraced(function* (sessions: SessionsService, key: string) {
  const find = findChat(sessions, key)
  const session = yield* find
  if (session) return respond(yield* followSession(sessions, session.id))
  const created = (yield* sessions.subscribe({})).pipe(
    Stream.filter(({ type }) => type === "session.created" || type === "session.updated"),
    Stream.prepend([undefined]),
    Stream.mapEffect(() => find),
    Stream.takeWhile((found) => found === undefined),
    Stream.drain,
  )
  return respond(Stream.concat(Stream.succeed(write({ status: "ready", ids: [], changed: [] })), created))
})
