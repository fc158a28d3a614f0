/** What subscribers hear. The `session.*`, `message.*`, `todo.*`, `permission.*` and `question.*` shapes are OpenCode's. */
import * as Schema from "effect/Schema"
import { SavedError } from "./failure.js"
import { Accepted, Judgement, QueuedInput, ScheduledInput, Settlement } from "./input.js"
import { MessageInfo, Part } from "./message.js"
import { Answers, DeferredCall, PermissionReply, PermissionRequest, QuestionRequest, Resolution } from "./request.js"
import { Notice, SessionInfo, Status, Todo } from "./session.js"

const event = <const Type extends string, const Fields extends Schema.Struct.Fields>(type: Type, properties: Fields) =>
  Schema.Struct({
    id: Schema.String,
    type: Schema.Literal(type),
    properties: Schema.Struct(properties),
    /** Where to resume from to hear what follows. Live-only events (streamed text) have none. */
    cursor: Schema.optional(Schema.String),
    /** The session's commit that this comes from or, for a live-only event, follows. */
    seq: Schema.optional(Schema.Finite),
  })

const sessionID = Schema.String
const messageID = Schema.String
const requestID = Schema.String

export const Event = Schema.Union([
  /** Always first. `resync` says that the cursor could not be replayed, so the subscriber must fetch its state again. */
  event("server.connected", {
    resync: Schema.optional(Schema.Boolean),
    /** Set if a replay follows: its last commit's position, which is the number after a cursor's last colon. */
    replayUntil: Schema.optional(Schema.Finite),
  }),
  event("server.heartbeat", {}),
  event("session.created", { sessionID, info: SessionInfo }),
  event("session.updated", { sessionID, info: SessionInfo }),
  event("session.deleted", { sessionID, info: SessionInfo }),
  event("session.status", { sessionID, status: Status }),
  event("session.error", { sessionID, error: SavedError }),
  event("session.idle", { sessionID }),
  event("session.notice", { sessionID, notice: Notice }),
  event("message.updated", { sessionID, info: MessageInfo }),
  event("message.removed", { sessionID, messageID }),
  event("message.part.updated", { sessionID, part: Part }),
  event("message.part.removed", { sessionID, messageID, partID: Schema.String }),
  /** `offset` is the length of the part's text before this delta, so that one who joins in mid-reply can merge it. */
  event("message.part.delta", {
    sessionID,
    messageID,
    partID: Schema.String,
    field: Schema.Literal("text"),
    delta: Schema.String,
    offset: Schema.Finite,
  }),
  event("todo.updated", { sessionID, todos: Schema.Array(Todo) }),
  event("input.accepted", { sessionID, outcome: Accepted }),
  event("input.judged", { sessionID, ...Judgement.fields }),
  event("input.settled", { sessionID, messageID, settlement: Settlement }),
  /** An input joined the queue or was edited there. It leaves with `queue.delivered` or `input.settled`. */
  event("queue.updated", { sessionID, input: QueuedInput }),
  event("queue.delivered", { sessionID, messageID }),
  /** It leaves the schedule with `queue.updated` or `input.settled`. */
  event("input.scheduled", { sessionID, input: ScheduledInput }),
  event("call.deferred", DeferredCall.fields),
  event("call.resolved", { sessionID, ...Resolution.fields }),
  event("queue.held", { sessionID, held: Schema.Boolean }),
  event("permission.asked", PermissionRequest.fields),
  /** A request that was dismissed, or whose run ended, closes as `reject`. */
  event("permission.replied", { sessionID, requestID, reply: PermissionReply }),
  event("question.asked", QuestionRequest.fields),
  event("question.replied", { sessionID, requestID, answers: Answers }),
  event("question.rejected", { sessionID, requestID }),
])
export type Event = typeof Event.Type
