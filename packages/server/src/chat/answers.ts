/** What a page answers to the calls that wait for its user: results, decisions and the answers to questions. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { SessionsService } from "keelson/engine"
import { Answers, InvalidInput, NotFound, type Snapshot } from "keelson/protocol"
import type { ChatMessage, ChatPart, ChatRequest } from "#internal/protocol/api"
import { currentCaller, hostAnswers, theUser } from "../caller.js"
import { findChat, readBack, withSubagents } from "./reading.js"
import type { ReplyTo } from "./reply.js"
import { replyID } from "./turns.js"
import { type Wait, waitingCalls, waitOf } from "./waits.js"

const isDecision = ({ kind }: Wait): boolean => kind === "approval" || kind === "permission"

const answers = ({ state, approval, preliminary, input }: ChatPart, wait: Wait): boolean => {
  if (isDecision(wait))
    return state === "approval-responded" && approval?.id === wait.id && approval.approved !== undefined
  // One call may ask several times.
  if (wait.kind === "question" && !(Predicate.isObject(input) && input.questionID === wait.id)) return false
  return (state === "output-available" && !preliminary) || state === "output-error"
}

/** Each call that still waits, and that the messages have an answer to. */
const answersIn = (snapshot: Snapshot, messages: ReadonlyArray<ChatMessage>) => {
  const waiting = waitingCalls(snapshot)
  if (waiting.length === 0) return []
  const sent = new Map(messages.flatMap(({ parts }) => parts.map((part) => [part.toolCallId, part] as const)))
  return snapshot.messages
    .flatMap(({ parts }) => parts)
    .flatMap((part) => {
      if (part.type !== "tool") return []
      const [wait, given] = [waitOf(part, waiting), sent.get(part.id)]
      return wait && given && answers(given, wait) ? [{ wait, given, tool: part.tool }] : []
    })
}

/** Only an admin decides a permission, as on the permission routes. */
const mayAnswer = Effect.flatMap(currentCaller, (caller) =>
  Effect.succeed(({ kind, answeredBy }: Wait) => answeredBy === "user" || (kind === "permission" && !caller)),
)

const isAnswers = Schema.is(Answers)

const store = Effect.fnUntraced(
  function* (sessions: SessionsService, { id, kind }: Wait, given: ChatPart) {
    const { state, approval, output = null, errorText = "The call failed." } = given
    const [approved, isError] = [approval?.approved === true, state === "output-error"]
    if (kind === "approval") return yield* sessions.decide(id, { approved, reason: approval?.reason, by: theUser })
    if (kind === "permission")
      return yield* sessions.replyPermission(id, approved ? "once" : "reject", approval?.reason)
    if (kind === "result") return yield* sessions.submitResult(id, isError ? errorText : output, { isError })
    if (isError) return yield* sessions.rejectQuestion(id)
    if (isAnswers(output)) return yield* sessions.replyQuestion(id, output)
    return yield* new InvalidInput({ message: 'output: expected a list of texts for each question, as in [["Yes"]].' })
  },
  // Another tab may have answered first, or the call expired. The stream shows what was stored.
  Effect.catchTag("NotFound", () => Effect.void),
)

/** Whether the snapshot has the message of every call that waits for the user. */
export const hasUsersCalls = (snapshot: Snapshot): boolean =>
  waitingCalls(snapshot).every(
    ({ answeredBy, messageID }) => answeredBy !== "user" || snapshot.messages.some(({ info }) => info.id === messageID),
  )

/** An answer that cannot be taken is passed over, so that one left in a page's history blocks no later message. */
export const submitResults = Effect.fnUntraced(function* (
  sessions: SessionsService,
  snapshot: Snapshot,
  messages: ReadonlyArray<ChatMessage>,
) {
  const isAllowed = yield* mayAnswer
  for (const { wait, given } of answersIn(snapshot, messages))
    if (isAllowed(wait)) yield* Effect.catchTag(store(sessions, wait, given), "InvalidInput", () => Effect.void)
})

export const continueReply = Effect.fnUntraced(function* (
  sessions: SessionsService,
  request: ChatRequest,
  reply: ChatMessage,
) {
  const askedIn = ({ messages }: Snapshot) => messages.findLast(({ info }) => replyID(info.id) === reply.id)
  const session = yield* findChat(sessions, request.id)
  const own = session && (yield* readBack(sessions, session.id, (read) => !!askedIn(read) && hasUsersCalls(read)))
  const asked = own && askedIn(own)
  if (!own || !asked) return yield* new NotFound({ message: "messages: this chat has no such reply to continue." })
  const snapshot = yield* withSubagents(sessions, own)
  const isAllowed = yield* mayAnswer
  const given = answersIn(snapshot, [reply])
  const hosts = given.find(({ wait }) => !isAllowed(wait))
  if (hosts) return yield* hostAnswers({ kind: isDecision(hosts.wait) ? "approval" : "result", tool: hosts.tool })
  for (const answer of given) yield* store(sessions, answer.wait, answer.given)
  const others = request.messages.filter((message) => message !== reply)
  yield* submitResults(sessions, snapshot, others)
  return { sessionID: snapshot.info.id, askedID: asked.info.id, held: reply.parts } satisfies ReplyTo
})
