/** A reply as a UI message stream. It only listens, so a page that hangs up leaves the run going. */
import * as Effect from "effect/Effect"
import * as Response from "effect/http/HttpServerResponse"
import * as Stream from "effect/Stream"
import type { SessionsService } from "keelson/engine"
import type { Event, Snapshot } from "keelson/protocol"
import type { ChatPart } from "#internal/protocol/api"
import { dataFrame, type Piece, toBytes } from "../shared-bytes.js"
import { type Chunk, ChunkWriter } from "./chunks.js"
import { LiveTurn } from "./live-turn.js"
import { readBack } from "./reading.js"
import { replyID } from "./turns.js"

export interface ReplyTo {
  readonly sessionID: string
  readonly askedID: string
  /** What the page has of the reply, when it continues one. */
  readonly held?: ReadonlyArray<ChatPart>
}

const frames = (chunks: Iterable<Chunk>): ReadonlyArray<Piece> => Array.from(chunks).flatMap(dataFrame)

const heartbeats = Stream.fromEffectRepeat(Effect.as(Effect.sleep("10 seconds"), ": waiting\n\n"))
/** A reply outlasts a workflow's short wait, and ends once it has slept from one of these empty batches to the next. */
const looks = Stream.fromEffectRepeat(Effect.as(Effect.sleep("3 seconds"), []))
const lost = frames([{ type: "error", errorText: "The stream was cut off. Resume it to see the rest of the reply." }])

const headers = {
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
  "x-vercel-ai-ui-message-stream": "v1",
}

const follow = Effect.fnUntraced(function* (
  sessions: SessionsService,
  { sessionID, askedID, held = [] }: ReplyTo,
  isLast: boolean,
) {
  const hasAsked = ({ messages, queue }: Snapshot) =>
    messages.some(({ info }) => info.id === askedID) || queue.inputs.some(({ messageID }) => messageID === askedID)
  // Listening starts first, so that nothing falls between the snapshot and the events.
  const events = yield* sessions.subscribe({ sessionID })
  const live = new LiveTurn(yield* readBack(sessions, sessionID, hasAsked), askedID)
  const writer = new ChunkWriter(held)
  let [wasAsleep, isFirst] = [false, true]
  const advance = Effect.fnUntraced(function* (batch: ReadonlyArray<Event>) {
    for (const event of batch) {
      live.apply(event)
      wasAsleep &&= live.isAsleep
    }
    if ((isFirst || batch.length === 0) && live.isCalling) live.hearSubagents(yield* sessions.requests(sessionID))
    const { turn, ...now } = live.read()
    const isOver = now.isOver || (wasAsleep && batch.length === 0)
    if (batch.length === 0) wasAsleep = live.isAsleep
    const chunks = [
      ...(isFirst ? [{ type: "start", messageId: replyID(askedID) }] : []),
      ...writer.catchUp(turn, live.waiting),
      ...writer.retry(isOver ? undefined : live.retry),
      ...(isOver ? writer.end(turn, isLast) : []),
    ]
    isFirst = false
    return { isOver, text: frames(chunks) }
  })
  return events.pipe(
    Stream.chunks,
    Stream.merge(looks, { haltStrategy: "left" }),
    Stream.mapEffect(advance),
    Stream.concat(Stream.fail("closed")),
    Stream.takeUntil(({ isOver }) => isOver),
    Stream.map(({ text }) => text),
  )
})

/** A resume may carry several replies, one after the other, each with a `start` of its own. */
export const streamReplies = (sessions: SessionsService, replies: ReadonlyArray<ReplyTo>) =>
  Effect.map(Effect.context<never>(), (context) => {
    const body = Stream.fromIterable(replies).pipe(
      Stream.flatMap((reply) => Stream.unwrap(follow(sessions, reply, reply === replies.at(-1)))),
      // Whether it lagged, storage failed or the engine closed, the reply is not whole.
      Stream.catch(() => Stream.succeed(lost)),
      Stream.merge(heartbeats, { haltStrategy: "left" }),
      Stream.concat(Stream.succeed("data: [DONE]\n\n")),
      toBytes,
      // The body is read after the route has returned, and still needs the request's services.
      Stream.provideContext(context),
    )
    return Response.stream(body, { contentType: "text/event-stream", headers })
  })
