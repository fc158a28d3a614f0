/** The events of a run and its steps. */
import * as Schema from "effect/Schema"
import * as P from "keelson/protocol"
import { Diagnosis, SavedError, Text } from "#internal/protocol"

const { Boolean, Finite, String, optional, TaggedStruct: event } = Schema

const span = { start: Finite, end: Finite }

export const ReplyText = Schema.Struct({
  type: Schema.Literals(["text", "reasoning"]),
  id: String,
  text: Text,
  ...span,
  metadata: optional(P.Metadata),
})
export type ReplyText = typeof ReplyText.Type

export const ReplyCall = Schema.Struct({
  type: Schema.Literal("tool"),
  id: String,
  callID: String,
  tool: String,
  input: P.Metadata,
  /** Whether it may run beside its parallel neighbours. */
  parallel: optional(Boolean),
  readOnly: optional(Boolean),
  /** Set when the model was offered no such tool. */
  madeUp: optional(Boolean),
  metadata: optional(P.Metadata),
})
export type ReplyCall = typeof ReplyCall.Type

export const ReplyPart = Schema.Union([ReplyText, ReplyCall])
export type ReplyPart = typeof ReplyPart.Type

export const hasText = (parts: ReadonlyArray<ReplyPart>): boolean =>
  parts.some((part) => part.type === "text" && /\S/.test(part.text))

const Spending = Schema.Struct({ tokens: P.Tokens, cost: Finite })

/** What a reply that was of no use cost. */
export const spent = optional(Spending)

/** What the retry rules read of a failed call, screened. Only a report shows it. `at` is when it was read. */
export const KeptFault = Schema.Struct({
  at: Finite,
  stage: Schema.Literals(["request", "response", "stream"]),
  transport: optional(Schema.Literals(["unreachable", "certificate", "reset", "silence", "truncated", "malformed"])),
  status: optional(Finite),
  code: optional(Diagnosis),
  headers: Schema.Record(String, String),
  body: Schema.Unknown,
})
export type KeptFault = typeof KeptFault.Type

export const stepEvents = [
  event("RunStarted", { owner: String, workspace: optional(String) }),
  /** The owner shut down in good order. With `offered` it is a web engine, which has begun none of the work. */
  event("RunReleased", { offered: optional(Schema.Literal(true)) }),
  /** `counted` says whether this counts towards the limit on crashes without progress. `note` is for the next step. */
  event("RunClaimed", {
    owner: String,
    after: Schema.Literals(["crash", "shutdown"]),
    counted: Boolean,
    note: optional(String),
  }),
  /** The run only waits, so it needs no owner. Whoever next changes it wakes it, and owns it. */
  event("RunSlept", {}),
  event("RunWoke", { owner: String }),
  /** How it will end once its passed calls have, unless an input comes first. */
  event("RunEnding", { ending: P.Ending }),
  event("RunEnded", { ending: P.Ending }),
  event("StatusChanged", { status: P.Status }),
  /** `owed` says that the host's `onNotice` must hear of it. */
  event("Noticed", { notice: P.Notice, owed: optional(Boolean), user: optional(String) }),
  /** The host's `onReply` must hear of this step. It waits among the notices, and is delivered as one. */
  event("ReplyOwed", { id: String, user: optional(String) }),
  event("NoticeDelivered", { id: String }),

  event("StepStarted", {
    id: String,
    parentID: String,
    agent: String,
    model: P.ModelRef,
    time: Finite,
    /** Shown to the model from this step to the end of the turn. */
    reminder: optional(String),
    /** Set when its request holds any reminder, its own or an earlier step's. */
    reminded: optional(Boolean),
    /** Set on the last step that the limit allows, which may call no tool. */
    last: optional(Boolean),
    /** Set when the reminder asks the model to reconcile open todos. */
    reconcile: optional(Boolean),
    /** Set when the step writes a summary: the messages that stay word for word beside it. */
    kept: optional(Schema.Array(String)),
    /** Only format 2 has it. No model is asked: the step runs the approved call with this id, as the part `partID`. */
    resumes: optional(Schema.Struct({ id: String, partID: String })),
    /** Set when no model is asked: the step runs its input's shell line or, with `byHost`, its call. */
    shell: optional(Boolean),
    byHost: optional(Boolean),
    /** Set when the step is a turn of an outside agent. */
    external: optional(Boolean),
  }),
  /** `discarded` names the streamed parts that leave the reply. `model` is set when the next attempt uses another. */
  event("AttemptFailed", {
    failure: P.Failure,
    next: Finite,
    discarded: optional(Schema.Array(String)),
    parked: optional(Boolean),
    model: optional(P.ModelRef),
    /** How the next attempt's request differs. It is kept for good once a reply has come. */
    mend: optional(P.Mend),
    evidence: optional(KeptFault),
    spent,
  }),
  event("AttemptStarted", {}),
  event("Replied", { parts: Schema.Array(ReplyPart), finish: String, tokens: P.Tokens, cost: Finite }),
  /** The reply's answer to a prompt's `format`, or why it does not fit. */
  event("OutputGiven", { value: Schema.Unknown }),
  event("OutputRefused", { message: Text }),
  /** `partial` is the text of a reply that was cut short on purpose. */
  event("StepEnded", {
    error: optional(SavedError),
    partial: optional(Schema.Array(ReplyText)),
    evidence: optional(KeptFault),
    spent,
    discarded: optional(Schema.Array(String)),
  }),
  /** An estimate for a model call that was cancelled. */
  event("Spent", { spent: Spending, user: optional(String), model: optional(String) }),
  /** The step had nothing to keep, and its message is removed. Its failed attempts still count. */
  event("StepDropped", {}),

  /** Creates the message that marks a compaction. The steps that follow write its summary. */
  event("CompactionStarted", {
    id: String,
    partID: String,
    reason: Schema.Literals(["ahead", "overflow", "request"]),
    /** Set when the tool results that the model has not seen are too large to stay, and go into the summary. */
    withResults: optional(Boolean),
    agent: String,
    model: P.ModelRef,
    time: Finite,
  }),

  event("BackendOpened", { agentSessionID: String }),
  /** The prompt may have reached the outside agent, and is never sent again. */
  event("PromptSent", {}),
  /** Parts of an outside agent's turn, ahead of its `Replied`. */
  event("Progressed", { parts: Schema.Array(ReplyPart) }),
] as const
