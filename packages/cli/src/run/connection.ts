/** The part of `Sessions` that a terminal needs, whether the engine is in this process or behind a URL. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type * as P from "keelson/protocol"

/** A terminal only ever prints an error, so its message is all that it asks for. */
export interface Problem {
  readonly message: string
}

export interface Refusal extends Problem {
  readonly _tag: string
}

export const unlessAnswered = (reply: Effect.Effect<unknown, Refusal>): Effect.Effect<void, Refusal> =>
  Effect.catch(Effect.asVoid(reply), (error) => (error._tag === "NotFound" ? Effect.void : Effect.fail(error)))

export interface Connection {
  /** Known only for an engine in this process. */
  readonly promptLimitBytes?: number
  /** Creates a session in the host's directory. */
  create(options: Pick<P.NewSession, "agent" | "model">): Effect.Effect<{ readonly id: string }, Problem>
  /** The latest session of a directory that is not a subagent's. */
  latest(directory: string): Effect.Effect<{ readonly id: string } | undefined, Problem>
  /** Starts listening at once, to every session: a subagent's requests are events of its own session. */
  subscribe(after?: string): Effect.Effect<Stream.Stream<P.Event, Problem>, Problem, Scope.Scope>
  promptAsync(sessionID: string, prompt: P.Prompt): Effect.Effect<P.Outcome, Problem>
  abort(sessionID: string): Effect.Effect<unknown, Problem>
  /** Each of these succeeds too when someone else has answered first. */
  replyPermission(requestID: string, reply: P.PermissionReply): Effect.Effect<void, Problem>
  replyQuestion(requestID: string, answers: P.Answers): Effect.Effect<void, Problem>
  decide(requestID: string, decision: P.Decision): Effect.Effect<void, Problem>
  rejectQuestion(requestID: string): Effect.Effect<void, Problem>
}
