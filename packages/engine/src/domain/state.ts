/** What a session's journal adds up to, apart from its transcript. */
import {
  type Ending,
  type Failure,
  type Mend,
  type Metadata,
  type ModelRef,
  Notice,
  type PermissionRule,
  type SessionInfo,
  type Status,
  type Todo,
} from "keelson/protocol"
import { noTokens } from "#internal/protocol"
import type { Answer, Request } from "./events/calls.js"
import type { Input } from "./events/inputs.js"
import { indexOfID } from "./find-by-id.js"
import type { Recurrence } from "./recurrence.js"
import type { Wait, WaitOf } from "./waits.js"

/** A call is proposed, may wait and run by turns, and finishes. Its step may go on without it. */
export interface Call {
  /** The id of its part in the transcript. */
  readonly id: string
  readonly messageID: string
  readonly callID: string
  readonly tool: string
  readonly input: Metadata
  readonly parallel: boolean
  readonly readOnly: boolean
  /** Set when the model was offered no such tool. */
  readonly madeUp?: boolean | undefined
  /** Who made it, if no model did. */
  readonly by?: "user" | "host" | undefined
  /** The user whose input its step answered. */
  readonly user?: string | undefined
  /** The agent that made it, and the objective that it serves. */
  readonly agent: string
  readonly objective: number
  readonly status: "pending" | "running" | "finished"
  readonly startedAt?: number | undefined
  readonly noted?: { readonly title?: string | undefined; readonly metadata: Metadata } | undefined
  readonly output?: string | undefined
  /** Set while it has nothing to do but wait. */
  readonly parked?: boolean | undefined
  /** How often it has been taken up again after that. */
  readonly wakings?: number | undefined
  /** The arguments that may run. Those that format 2 stored lack their defaults. */
  readonly approved?: { readonly input: Metadata; readonly withDefaults?: boolean | undefined } | undefined
  readonly flow?: Flow | undefined
  /** What a person has been asked and has answered so far, by request key. */
  readonly asked: Readonly<Record<string, Request>>
  readonly answers: Readonly<Record<string, Answer>>
}

/** Of a workflow that has started. Its operations are in the journal alone, so that each costs what the first did. */
export interface Flow {
  /** The commit in which it started. */
  readonly since: number
  /** The subagent's session that has its operations, when a rewind of this session undoes it. */
  readonly ranIn?: string | undefined
  /** Set once a `once` has begun, and so there is something to undo or to account for. */
  readonly acted?: boolean | undefined
  readonly stopped?: { readonly error: string; readonly withdrawn?: boolean | undefined } | undefined
}

export interface Step {
  readonly id: string
  readonly agent: string
  readonly model: ModelRef
  /** The user whose input it answers. */
  readonly user?: string | undefined
  /** The objective under which it began. */
  readonly objective: number
  readonly reminder?: string | undefined
  /** Set once its reply has given the value that the prompt asked for, or one that does not fit. */
  readonly output?: "given" | { readonly refused: string } | undefined
  /** Set when a message that it has not read holds its calls. */
  readonly held?: boolean | undefined
  /** Set when the step limit allows no other after it. */
  readonly last?: boolean | undefined
  /** Set when it writes a summary. */
  readonly kept?: ReadonlyArray<string> | undefined
  /** The id of the input whose shell line or call it runs. */
  readonly shell?: string | undefined
  readonly by?: Call["by"]
  /** Set when format 2 began it, to run a call that was approved after its own step. */
  readonly approved?: Call["approved"]
  /** Set when it is a turn of an outside agent. */
  readonly external?: { readonly sent: boolean } | undefined
  /** The inputs that it is the first to pass on. */
  readonly unsentInputs: ReadonlyArray<string>
  readonly startedAt: number
  readonly phase:
    | { readonly _tag: "Calling" }
    | { readonly _tag: "Waiting"; readonly next: number; readonly parked: boolean }
    | { readonly _tag: "Replied"; readonly at: number }
  readonly calls: ReadonlyArray<Call>
}

export interface FailedAttempt {
  readonly failure: Failure
  readonly model: ModelRef
  readonly at: number
  readonly parked?: boolean | undefined
  readonly mend?: Mend | undefined
}

/** One step's tool calls with their results. */
export interface Round {
  readonly calls: ReadonlyArray<Pick<Call, "tool" | "input" | "output">>
  readonly ms: number
}

/** The work for the newest input. Its counts start again whenever a person says something. */
export interface Turn {
  readonly input: Omit<Input, "parts" | "partIDs" | "files">
  /** The input's model, or the fallback that replaced it. */
  readonly model: ModelRef
  readonly steps: number
  readonly refusedOutputs?: number | undefined
  /** Whether any of its replies has had text. */
  readonly spoke?: boolean | undefined
  readonly reminders: number
  readonly todosChangedSinceReminder: boolean
  /** The latest few, oldest first. */
  readonly rounds: ReadonlyArray<Round>
}

export interface Run {
  /** Absent after the owner has shut down, and while the run is asleep. */
  readonly owner: string | undefined
  /** A web engine left it for a worker, so nothing of it is in flight. */
  readonly offered?: true | undefined
  readonly asleep?: boolean | undefined
  readonly workspace: string | undefined
  /** The commit in which the owner took the run. Work from any other epoch may not write. */
  readonly epoch: number
  readonly crashes: number
  /** Delivered inputs that have not settled. `seen` once a step has begun below one. */
  readonly inputs: ReadonlyArray<{
    readonly id: string
    readonly seen: boolean
    /** When it came, if it is a person's and says more than to carry on. */
    readonly pressingSince?: number | undefined
  }>
  /** The messages that hold calls, here and in subagents, until a reply has come that read them. */
  readonly heldBy: ReadonlyArray<string>
  /** The messages to sessions above that it has been shown. */
  readonly relayed: ReadonlyArray<string>
  /** Absent while the run has only served passed calls. */
  readonly turn?: Turn | undefined
  /** The input that the judge is being asked about. `steered` says that it met work under way. */
  readonly judging?: { readonly input: Turn["input"]; readonly steered: boolean; readonly until: number } | undefined
  /** The id of the message that marks the compaction under way. */
  readonly compaction?: string | undefined
  /** What stays in each request until the turn ends, with the step that it goes before. */
  readonly reminders: ReadonlyArray<{ readonly stepID: string; readonly text: string }>
  /** Since the last complete reply. */
  readonly failures: ReadonlyArray<FailedAttempt>
  /** What the next step is told of a recovery or a retry. */
  readonly note?: string | undefined
  /** Set when it was aborted or has failed, and only its passed calls keep it going. */
  readonly ending?: Ending | undefined
  /** Absent while all that is left is a passed call at work. */
  readonly step?: Step | undefined
}

export interface Objectives {
  readonly current: number
  /** The highest number given out. It is above `current` after an objective that was set aside has come back. */
  readonly latest: number
  /** Objectives numbered below this are retired. */
  readonly retiredBelow: number
  readonly todos: ReadonlyArray<Todo>
  readonly muted?: boolean | undefined
  /** The commit that holds `todos`, or 0. */
  readonly todosAt: number
  /** Set aside with todos still open, oldest first. */
  readonly setAside: ReadonlyArray<{ readonly objective: number; readonly todos: ReadonlyArray<Todo> }>
}

/** A measure of what the model is shown. */
export interface ContextUse {
  readonly tokens: number
  /** Not counting a summary. */
  readonly messages: number
  /** The id of a person's newest message that asked for a reply. */
  readonly instruction?: string | undefined
  /** The newest reply that had text, sized with its results, unless a summary has taken its place. */
  readonly reply?: { readonly id: string; readonly tokens: number } | undefined
  /** What `reply` was when the instruction came. */
  readonly question?: ContextUse["reply"]
  /** The newest reply, if the model has yet to see the results of its calls. */
  readonly unseen?: { readonly id: string; readonly tokens: number } | undefined
  /** The tokens in the first request after a summary in this turn, once that has been answered. */
  readonly floor?: number | "unknown" | undefined
}

export interface Backends {
  /** Each outside agent's own id for this session, by the agent's name. */
  readonly sessions: Readonly<Record<string, string>>
  /** Delivered inputs that no model or agent has had yet. */
  readonly unsentInputs: ReadonlyArray<string>
}

/** `seq` is the commit that finished its turn. */
export interface OwedReply {
  readonly kind: "reply"
  readonly id: string
  readonly seq: number
  readonly time: number
}

export interface SessionState {
  /** Of the latest commit. */
  readonly seq: number
  readonly at: number
  readonly exists: boolean
  /** Set while a fork or an import is stored in part. */
  readonly copying?: true | undefined
  readonly info: SessionInfo
  readonly titled: boolean
  readonly ancestors: ReadonlyArray<string>
  readonly status: Status
  readonly lastMessageTime: number
  /** Replies since the newest input. A subagent's report is none, or reports could renew the limit for ever. */
  readonly steps: number
  readonly objectives: Objectives
  readonly queue: ReadonlyArray<Input>
  readonly queueHeld: boolean
  readonly grants: ReadonlyArray<PermissionRule>
  readonly waits: ReadonlyArray<Wait>
  /** The unfinished calls whose steps have gone on without them. Each owes the model a report. */
  readonly passed: ReadonlyArray<Call>
  /** Those that no workflow has read yet, oldest first. */
  readonly signals: ReadonlyArray<{ readonly name: string; readonly value: unknown }>
  /** The soonest first. */
  readonly scheduled: ReadonlyArray<{ readonly input: Input; readonly at: number; readonly recurs?: Recurrence }>
  /** Those that the host's `onNotice` or `onReply` has yet to hear, oldest first. */
  readonly owedNotices: ReadonlyArray<(Notice | OwedReply) & { readonly user?: string | undefined }>
  /** The directory served by the host that last gave it work. */
  readonly workspace: string | undefined
  readonly context: ContextUse
  /** Those that were followed by a reply. */
  readonly mends: ReadonlyArray<{ readonly model: ModelRef; readonly mend: Mend }>
  readonly backends: Backends
  /** The commit of the first rewind that can still be undone. */
  readonly rewoundIn?: number | undefined
  /** The changes that a person chose to restore in those rewinds. */
  readonly picked?: ReadonlyArray<string> | undefined
  /** The turn that failed, and the inputs that failed with it, until the history moves on. */
  readonly failedTurn?: { readonly input: Turn["input"]; readonly ids: ReadonlyArray<string> } | undefined
  /** The messages that held calls, and whose turn failed before any reply had read them. */
  readonly unread?: ReadonlyArray<string> | undefined
  readonly run: Run | undefined
}

/** It has every field from the start: objects of one shape are copied and read much faster. */
export const emptyState = (id: string): SessionState => ({
  seq: 0,
  at: 0,
  exists: false,
  info: { id, title: "New session", cost: 0, tokens: noTokens, time: { created: 0, updated: 0 }, seq: 0 },
  titled: false,
  ancestors: [],
  status: { type: "idle" },
  lastMessageTime: 0,
  steps: 0,
  objectives: { current: 0, latest: 0, retiredBelow: 0, todos: [], todosAt: 0, setAside: [] },
  queue: [],
  queueHeld: false,
  grants: [],
  waits: [],
  passed: [],
  signals: [],
  scheduled: [],
  owedNotices: [],
  workspace: undefined,
  context: { tokens: 0, messages: 0 },
  mends: [],
  backends: { sessions: {}, unsentInputs: [] },
  copying: undefined,
  rewoundIn: undefined,
  picked: undefined,
  failedTurn: undefined,
  unread: undefined,
  run: undefined,
})

export const openTodos = (todos: ReadonlyArray<Todo>): ReadonlyArray<Todo> =>
  todos.filter(({ status }) => status === "pending" || status === "in_progress")

/** The todos that the model is held to. */
export const dueTodos = ({ objectives }: SessionState): ReadonlyArray<Todo> =>
  objectives.muted ? [] : openTodos(objectives.todos)

/** The remembered mends, and those that the open step is trying. */
export const mendsInForce = ({ mends, run }: SessionState): SessionState["mends"] =>
  run?.failures.length
    ? [...mends, ...run.failures.flatMap(({ model, mend }) => (mend ? [{ model, mend }] : []))]
    : mends

/** A session as the work for one call sees it. That call may have outlived its turn. */
export type Serving = SessionState & { readonly serving?: Pick<Call, "user"> | undefined }

export const serving = (state: SessionState, call: Pick<Call, "user"> | undefined): Serving => ({
  ...state,
  serving: call,
})

/** The user for whom the session works now. */
export const userOf = ({ serving: call, run }: Serving): string | undefined =>
  (call ?? run?.step ?? run?.turn?.input)?.user

export const rootOf = (state: SessionState): string => state.ancestors[0] ?? state.info.id

export const findPassed = ({ passed }: SessionState, id: string): Call | undefined =>
  passed.find((call) => call.id === id)

export const findCall = (state: SessionState, id: string): Call | undefined => {
  const calls = state.run?.step?.calls
  return findPassed(state, id) ?? calls?.[indexOfID(calls, id)]
}

export const waitsOf = <Kind extends Wait["kind"]>({ waits }: SessionState, kind: Kind): ReadonlyArray<WaitOf<Kind>> =>
  waits.filter((wait): wait is WaitOf<Kind> => wait.kind === kind)

/** Calls mostly end in their order, so it looks from the last. */
export const hasOpenCall = ({ calls }: Step): boolean => calls.findLastIndex(({ status }) => status !== "finished") >= 0

/** Such a call keeps a run going. */
export const hasPassedAtWork = ({ passed }: SessionState): boolean => passed.some(({ parked }) => !parked)

/** Whether an input has arrived since the open step began. */
export const hasUnseenInput = (run: Run): boolean => run.inputs.some(({ seen }) => !seen)

export const isUnsettled = (state: SessionState, messageID: string): boolean =>
  state.run?.inputs.some(({ id }) => id === messageID) === true ||
  state.queue.some(({ id }) => id === messageID) ||
  state.scheduled.some(({ input }) => input.id === messageID)
