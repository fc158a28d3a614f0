/** What the rules are told and what they answer. The state machine knows them by these types alone. */
import { Delivery, Failure, Intent, Message, PermissionRule, Todo } from "keelson/protocol"
import type { Model, ModelMessage, ModelRequest } from "./model.js"
import type { Round } from "./state.js"

/** The counts are those of the current turn. */
export interface ReplyFacts {
  readonly calledTools: boolean
  readonly inputWaiting: boolean
  readonly openTodos: ReadonlyArray<Todo>
  readonly steps: number
  readonly stepLimit: number
  readonly reminders: number
  readonly todosChangedSinceReminder: boolean
  readonly rounds: ReadonlyArray<Round>
}

export type Next =
  | { readonly _tag: "Continue"; readonly reminder?: string }
  | { readonly _tag: "Reconcile"; readonly reminder: string }
  | { readonly _tag: "Exit" }
  | { readonly _tag: "Stop"; readonly failure: Failure }

export interface ObjectiveFacts {
  readonly intent: Intent
  readonly rule: string
  readonly delivery: Delivery
  /** Whether the message joins or cuts work that is under way. */
  readonly busy: boolean
}

/** `resume` keeps the objective too, unless it has no open todos and a parked one has. */
export type ObjectiveMove = "keep" | "resume" | "park" | "retire"

export interface View {
  /** The messages above the step, oldest first. */
  readonly messages: ReadonlyArray<Message>
  readonly reminder: string | undefined
  /** The reminders of the turn's earlier steps. Each stays where it was, so that a request extends the one before. */
  readonly earlierReminders?: ReadonlyArray<{ readonly stepID: string; readonly text: string }> | undefined
  /** Objectives numbered below this are retired. */
  readonly retiredBelow: number
}

export interface CompactionFacts {
  /** `ahead`: a step is about to begin. `overflow`: the provider has refused the request as too long. */
  readonly reason: "ahead" | "overflow"
  /** About how many the next request would hold. */
  readonly tokens: number
  /** How many the first request after this turn's last summary held. */
  readonly tokensAfterLast: number | undefined
  readonly limit: Model["limit"]
}

export interface History {
  readonly messages: ReadonlyArray<ModelMessage>
  readonly openTodos: ReadonlyArray<Todo>
  readonly limit: Model["limit"]
  /** How many times the provider has refused this summary's request as too long. */
  readonly overflows: number
  /** How many tries at this summary came back empty or cut off. */
  readonly incomplete?: number | undefined
}

/** Keeps the model on what the user wants now. Every method is a pure function. */
export interface ControlRules {
  /** What a person's text means for the work in hand, and the name of the rule that says so. */
  intent(text: string, session: { readonly busy: boolean }): { readonly intent: Intent; readonly rule: string }
  objective(facts: ObjectiveFacts): ObjectiveMove
  /** What to tell the model just ahead of a person's new message. */
  openingReminder(intent: Intent, openTodos: ReadonlyArray<Todo>): string | undefined
  afterReply(facts: ReplyFacts): Next
  /** What the model is shown. */
  render(view: View): ReadonlyArray<ModelMessage>
}

export interface CompactionRules {
  due(facts: CompactionFacts): boolean
  request(history: History): Pick<ModelRequest, "system" | "messages">
}

export interface Orphan {
  readonly sessionID: string
  /** Time spent waiting for a person or for a provider is left out. */
  readonly downMs: number
  /** Since the run last made progress, this one included. */
  readonly crashes: number
}

export interface Whereabouts {
  readonly directory: string | undefined
  /** The directory served by the host that began the run. */
  readonly workspace: string | undefined
}

export type Fate = { readonly _tag: "Resume" } | { readonly _tag: "Close"; readonly failure: Failure }

export interface Authority {
  /** For the session and each one above it: its agent's rules, then its own. Every level must allow a call. */
  readonly levels: ReadonlyArray<ReadonlyArray<PermissionRule>>
  /** What a person has allowed for always. A grant spares a question, and never overrides a denial. */
  readonly grants: ReadonlyArray<PermissionRule>
}
