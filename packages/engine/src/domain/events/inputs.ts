/** The events of inputs, and of the objectives that they set. */
import * as Schema from "effect/Schema"
import * as P from "keelson/protocol"
import { AcceptedTag, Text } from "#internal/protocol"
import { Recurrence } from "../recurrence.js"
import { spent } from "./steps.js"

const { Boolean, Finite, String, optional, TaggedStruct: event } = Schema

export const Input = Schema.Struct({
  id: String,
  /** Orders the parts for clients, since `id` may be a client's own key. */
  partIDs: Schema.Array(String),
  parts: Schema.Array(P.PromptPart),
  /** What its `file:` URLs held when it was accepted. */
  files: optional(Schema.Array(Schema.Struct({ url: String, mime: String, content: Text }))),
  /** A person's own shell line, which is all that its turn runs. */
  shell: optional(String),
  /** A call by the host's code, which is likewise all that its turn runs. */
  call: optional(
    Schema.Struct({ tool: String, input: P.Metadata, parallel: optional(Boolean), readOnly: optional(Boolean) }),
  ),
  /** Who sent or scheduled it, or caused the call that it comes from. */
  user: optional(String),
  agent: String,
  model: P.ModelRef,
  intent: P.Intent,
  rule: String,
  unsure: optional(Boolean),
  pauses: optional(Boolean),
  delivery: optional(P.Delivery),
  system: optional(Text),
  tools: P.Prompt.fields.tools,
  format: optional(P.OutputFormat),
  synthetic: optional(Boolean),
  report: P.UserInfo.fields.report,
  /** The id of the message, to a session above, that it passes on. */
  relays: optional(String),
  /** Sent by the host, for a later time. */
  scheduled: optional(Boolean),
  /** The span of the request that sent it. */
  trace: optional(Schema.Struct({ traceId: String, spanId: String, sampled: Boolean })),
  /** Sent by the parent's `task` call. */
  delegated: optional(Boolean),
  /** Set on a queued input that named no agent or no model: it takes the session's when its turn starts. */
  inherits: optional(Schema.Struct({ agent: Boolean, model: Boolean })),
  /** For an outside agent, whose `model` is only a label. */
  external: optional(Boolean),
})
export type Input = typeof Input.Type

export const inputEvents = [
  /** `time` is when its message was created. Messages' times strictly ascend, because clients sort by them. */
  event("InputAccepted", {
    input: Input,
    outcome: AcceptedTag,
    time: Finite,
    /** Set on a queued input that joins the queue only at this time, for a host of this workspace. */
    schedule: optional(Schema.Struct({ at: Finite, workspace: optional(String), recurs: optional(Recurrence) })),
  }),
  event("InputDue", { input: Input }),
  /** A recurring input stays scheduled, now for `at`. Each of its turns is a copy with an id of its own. */
  event("InputRecurred", { input: Input, at: Finite, recurs: Recurrence }),
  event("InputEdited", { input: Input }),
  /** A queued input's turn has come. */
  event("InputDelivered", { input: Input, time: Finite }),
  event("InputSettled", { id: String, settlement: P.Settlement }),
  /** The failed turn goes on, and these inputs of it are unsettled again. `note` is what its next step is told. */
  event("TurnRetried", { ids: Schema.Array(String), note: optional(String) }),
  /** `Judged` comes by `until`. */
  event("JudgeAsked", { messageID: String, until: Finite }),
  event("Judged", { ...P.Judgement.fields, spent }),
  /** No call that could change something starts until the model has read the message. */
  event("CallsHeld", { messageID: String }),
  event("QueueHeld", { held: Boolean }),

  /** `retire` gives up every earlier objective. `todos` is the list now in force, when that differs. */
  event("ObjectiveChanged", {
    /** Set when the open step already answers the message that caused it. */
    takesStep: optional(Boolean),
    objective: Finite,
    retire: optional(Boolean),
    todos: optional(Schema.Array(P.Todo)),
  }),
  /** Muted todos are shown to people, and the model is not reminded of them. */
  event("TodosMuted", { muted: Boolean }),
  event("TodosWritten", { objective: Finite, todos: Schema.Array(P.Todo), current: Boolean }),
] as const
