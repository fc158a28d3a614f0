/** The port for an agent that acts on its own, such as Codex. One turn of it is one step of the session. */
import type * as Effect from "effect/Effect"
import type { Failure, Metadata, ModelRef, Todo, Tokens } from "keelson/protocol"
import type { UserContent } from "./model.js"
import type { Access, CallSite } from "./tool.js"

/** A tool call that the agent makes itself. */
export interface BackendCall {
  /** The agent's own id for it, unique within the turn. */
  readonly callID: string
  readonly name: string
  readonly input: Metadata
  readonly title?: string | undefined
}

export interface BackendCallResult {
  readonly output: string
  readonly isError?: boolean | undefined
  readonly metadata?: Metadata | undefined
}

/** Run these in the order in which the agent spoke. Once the turn is interrupted, they do nothing. */
export interface BackendTurn extends CallSite {
  /** What the agent has not been told yet, oldest first. */
  readonly content: ReadonlyArray<UserContent>
  /** The agent's own id for this session, if an earlier turn stored one. */
  readonly resume: string | undefined
  /** Stores the agent's own id for this session. */
  readonly opened: (agentSessionID: string) => Effect.Effect<void>
  /** Run it just before the prompt may reach the agent. From then on, no crash leads to its being sent again. */
  readonly sending: Effect.Effect<void>
  /** Text is stored at the next call or the turn's end. What is not stored when the turn fails is dropped. */
  readonly say: (kind: "text" | "reasoning", delta: string) => Effect.Effect<void>
  readonly callStarted: (call: BackendCall) => Effect.Effect<void>
  /** Starts the call too, if it has not been seen. A second result for a call is ignored. */
  readonly callEnded: (call: BackendCall, result: BackendCallResult) => Effect.Effect<void>
  /**
   * Applies the session's rules, and asks a person where they say so. `false` is a rule's denial or a dismissal. A
   * person's rejection interrupts the turn instead.
   */
  readonly permit: (call: BackendCall, access: ReadonlyArray<Access>) => Effect.Effect<boolean>
  readonly writeTodos: (todos: ReadonlyArray<Todo>) => Effect.Effect<void>
}

export interface TurnEnd {
  /** `cancelled` ends the run as aborted, and `refusal` as `ContentFiltered`, with the agent's words kept. */
  readonly reason: "stop" | "length" | "cancelled" | "refusal"
  /** Of this turn alone. */
  readonly tokens?: Tokens | undefined
}

export interface Backend {
  /** What its messages show in place of a model. */
  readonly model: ModelRef
  /**
   * Interruption must cancel the agent's turn, and return once it has stopped. A failure is screened of secrets and
   * saved, and never retried: its retry hint is information, not permission.
   */
  turn(turn: BackendTurn): Effect.Effect<TurnEnd, Failure>
  /** Ends whatever a turn left running when its owner died. */
  readonly reap?: ((turn: CallSite) => Effect.Effect<void>) | undefined
}
