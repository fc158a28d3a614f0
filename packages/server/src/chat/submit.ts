/** What a page's request asks for. Of its messages, only a new one of the user's and the results of its calls count. */
import * as Effect from "effect/Effect"
import type { SessionsService } from "keelson/engine"
import { InvalidInput, type Message, NotFound, type PromptPart, type Snapshot } from "keelson/protocol"
import { chatFields, type ChatMessage, type ChatPart, type ChatRequest, Forbidden } from "keelson/protocol/api"
import { checkAgent } from "../caller.js"
import type { ReplyTo } from "./reply.js"
import { errorOf, pageID, redoID, replyID, turnsOf, waitOf } from "./turns.js"

/** Leaves room in a `messageID` for the mark of an edit. */
const usableID = /^\w[\w.:-]{0,99}$/

/** Any other would name something on the host. */
const usableURL = /^(data|https?):/i

const invalid = (message: string) => Effect.fail(new InvalidInput({ message }))

const toPromptPart = ({ type, text, url, mediaType, filename }: ChatPart): Effect.Effect<PromptPart, InvalidInput> => {
  if (type === "text" && text !== undefined) return Effect.succeed({ type, text })
  if (type === "file" && url && usableURL.test(url) && mediaType)
    return Effect.succeed({ type, url, mime: mediaType, filename })
  return invalid(
    `messages: a user's part is text, or a file with a mediaType and a data: or http(s): url. This "${type.slice(0, 40)}" part is neither.`,
  )
}

const storedParts = ({ parts }: Message): ReadonlyArray<PromptPart> =>
  parts.flatMap((part): ReadonlyArray<PromptPart> => {
    if (part.type === "file") return [{ type: "file", mime: part.mime, url: part.url, filename: part.filename }]
    if (part.type !== "text") return []
    return [{ type: "text", text: part.text, synthetic: part.synthetic, ignored: part.ignored }]
  })

const submitResults = Effect.fnUntraced(function* (
  sessions: SessionsService,
  { calls = [], messages }: Snapshot,
  request: ChatRequest,
) {
  if (calls.length === 0) return
  const given = new Map(request.messages.flatMap(({ parts }) => parts.map((part) => [part.toolCallId, part] as const)))
  for (const part of messages.flatMap(({ parts }) => parts)) {
    const call = part.type === "tool" && waitOf(part, calls)
    const { state, output = null, errorText = "The call failed." } = given.get(part.id) ?? {}
    const isError = state === "output-error"
    if (!call || !(isError || state === "output-available")) continue
    yield* sessions.submitResult(call.id, isError ? errorText : output, { isError }).pipe(
      // Another tab answered first, or the call expired. The stream shows what was stored.
      Effect.catchTag("NotFound", () => Effect.void),
    )
  }
})

const continueReply = Effect.fnUntraced(function* (
  sessions: SessionsService,
  request: ChatRequest,
  reply: ChatMessage,
) {
  if (reply.parts.some(({ state }) => state === "approval-responded"))
    return yield* new Forbidden({ message: "A chat cannot decide an approval. The host does that with decide." })
  const session = yield* sessions.find(request.id)
  const snapshot = session && (yield* sessions.snapshot(session.id))
  const asked = snapshot?.messages.findLast(({ info }) => replyID(info.id) === reply.id)
  if (!snapshot || !asked) return yield* new NotFound({ message: "messages: this chat has no such reply to continue." })
  yield* submitResults(sessions, snapshot, request)
  return { sessionID: snapshot.info.id, askedID: asked.info.id, held: reply.parts } satisfies ReplyTo
})

const ask = Effect.fnUntraced(function* (sessions: SessionsService, request: ChatRequest, message: ChatMessage) {
  if (!usableID.test(message.id)) return yield* invalid("messages: an id has 1 to 100 letters, digits or _ . : -")
  const parts = yield* Effect.forEach(message.parts, toPromptPart)
  const { id: sessionID } = (yield* sessions.find(request.id)) ?? (yield* sessions.create({ key: request.id }))
  const snapshot = yield* sessions.snapshot(sessionID)
  const turns = turnsOf(snapshot.messages)
  const turn = turns.findLast(({ asked }) => asked && pageID(asked.info.id) === message.id)
  const send = (messageID: string, content: ReadonlyArray<PromptPart>) =>
    Effect.as(sessions.promptAsync(sessionID, { messageID, parts: content, agent: request.agent }), {
      sessionID,
      askedID: messageID,
    })

  if (!turn?.asked) {
    yield* submitResults(sessions, snapshot, request)
    return yield* send(message.id, parts)
  }
  const before = turn.asked.info.id
  const redo = (content: ReadonlyArray<PromptPart>) =>
    sessions.abort(sessionID).pipe(
      Effect.andThen(sessions.rewind(sessionID, { before })),
      Effect.andThen(
        // A refused edit must not cost the history.
        Effect.tapError(send(redoID(message.id, snapshot.seq), content), () => sessions.unrewind(sessionID)),
      ),
      Effect.catchTag("RewindRefused", () => invalid("The chat cannot go back there without losing a later change.")),
      Effect.uninterruptible,
    )
  if (request.trigger === "regenerate-message") return yield* redo(storedParts(turn.asked))
  if (request.messageId !== message.id) return yield* send(before, parts)
  if (turn !== turns.at(-1) || errorOf(turn)) return yield* redo(parts)
  // An edit that changes nothing has been sent twice.
  return yield* Effect.catchTag(send(before, parts), "MessageIDReused", () => redo(parts))
})

export const submit = Effect.fnUntraced(function* (sessions: SessionsService, request: ChatRequest) {
  const extra = Object.keys(request).find((field) => !Object.hasOwn(chatFields, field))
  if (extra !== undefined) return yield* new Forbidden({ message: `A chat cannot set ${extra.slice(0, 40)}.` })
  yield* checkAgent(request.agent)
  const { messages, messageId, trigger } = request
  const regenerates = trigger === "regenerate-message"
  const message = (regenerates ? undefined : messages.findLast(({ id }) => id === messageId)) ?? messages.at(-1)
  if (message?.role === "user") return yield* ask(sessions, request, message)
  if (message?.role === "assistant" && !regenerates) return yield* continueReply(sessions, request, message)
  return yield* invalid("messages: the last one must be the user's, or a reply to continue.")
})
