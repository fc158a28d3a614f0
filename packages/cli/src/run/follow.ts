/** Follows an accepted input until it settles: shows its reply, and answers what it asks of a person. */
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as Option from "effect/Option"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import type { Event } from "keelson/protocol"
import { CommandFailed } from "../exit.js"
import type { Connection, Problem } from "./connection.js"
import { makeDisplay, type TextMode } from "./display.js"
import { ReplyTracker } from "./reply-tracker.js"
import { answerDeferred, answerPermission, answerQuestions, type Grants } from "./requests.js"

interface Followed {
  readonly connection: Connection
  readonly events: Stream.Stream<Event, Problem>
  readonly sessionID: string
  readonly messageID: string
  readonly textMode: TextMode
  readonly grants: Grants
}

/** Requests are put to the person one at a time, and one that is answered elsewhere is taken back. */
const makeRequestDesk = Effect.fnUntraced(function* ({ connection, sessionID, grants }: Followed) {
  const open = yield* FiberMap.make<string, void, Problem>()
  const turn = yield* Semaphore.make(1)
  const take = (request: { id: string; sessionID: string; rootID: string }, answer: Effect.Effect<void, Problem>) =>
    request.rootID === sessionID || request.sessionID === sessionID
      ? FiberMap.run(open, request.id, turn.withPermit(answer), { onlyIfMissing: true })
      : Effect.void
  const hear = (event: Event): Effect.Effect<unknown> => {
    switch (event.type) {
      case "permission.asked":
        return take(event.properties, answerPermission(connection, event.properties, grants))
      case "question.asked":
        return take(event.properties, answerQuestions(connection, event.properties))
      case "call.deferred":
        return take(event.properties, answerDeferred(connection, event.properties))
      case "call.resolved":
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return FiberMap.remove(open, event.properties.requestID)
      default:
        return Effect.void
    }
  }
  return { hear, failure: Effect.andThen(FiberMap.join(open), Effect.never) }
})

export const follow = Effect.fnUntraced(function* (followed: Followed) {
  const { events, sessionID, messageID } = followed
  const tracker = new ReplyTracker(messageID)
  const show = yield* makeDisplay(followed.textMode)
  const desk = yield* makeRequestDesk(followed)

  const hear = Effect.fnUntraced(function* (event: Event) {
    yield* desk.hear(event)
    if ("sessionID" in event.properties && event.properties.sessionID !== sessionID) return
    if (event.type === "session.deleted") return yield* new CommandFailed({ message: "The session was deleted." })
    for (const update of tracker.hear(event)) yield* show(update)
  })
  const settled = yield* events.pipe(
    Stream.tap(hear),
    Stream.filter((event) => event.type === "input.settled"),
    Stream.filter(({ properties }) => properties.messageID === messageID),
    Stream.runHead,
    Effect.raceFirst(desk.failure),
  )
  if (Option.isNone(settled)) return yield* new CommandFailed({ message: "The host stopped before it had answered." })

  const { settlement } = settled.value.properties
  if (settlement._tag !== "Answered") return { settlement, text: "" }
  yield* show({ _tag: "Kept" })
  return { settlement, text: tracker.textOf(settlement.replyID) }
}, Effect.scoped)
