/** What a client knows. Every value is immutable, and whatever did not change keeps its identity. */
import type * as P from "keelson/protocol"

export type Connection =
  | { readonly type: "connecting" }
  | { readonly type: "live" }
  /** `next` is when the next try starts, in epoch milliseconds. */
  | { readonly type: "reconnecting"; readonly attempt: number; readonly next: number; readonly reason: string }

/** Why a call was refused or could not be made. `tag` is the server's error tag, or `Unreachable`. */
export interface Problem {
  readonly tag: string
  readonly message: string
}

/** A prompt sent from this client. */
export interface Submission {
  readonly messageID: string
  /** As it was typed, so that a refusal loses nothing. */
  readonly draft: P.Prompt
  readonly status:
    | { readonly type: "pending" }
    | {
        readonly type: "accepted"
        readonly outcome: P.Accepted
        /** What came of asking the judge about it, if it was asked. */
        readonly judgement?: P.Judgement | undefined
        readonly settlement?: P.Settlement | undefined
      }
    | { readonly type: "refused"; readonly problem: Problem }
}

export interface OpenSession {
  readonly type: "ready"
  /** Oldest first. A pending submission is here as an optimistic message, once, under its own id. */
  readonly messages: ReadonlyArray<P.Message>
  readonly hasEarlier: boolean
  readonly todos: ReadonlyArray<P.Todo>
  readonly queue: P.InputQueue
  /** The soonest first. */
  readonly scheduled: ReadonlyArray<P.ScheduledInput>
  readonly diffs: ReadonlyArray<P.FileDiff>
}

export type SessionView =
  | { readonly type: "loading" }
  | { readonly type: "not-found" }
  | { readonly type: "failed"; readonly problem: Problem }
  | OpenSession

export interface ClientState {
  readonly connection: Connection
  /** The most recently updated first, subagents' sessions included. Undefined until the first page has come. */
  readonly sessions: ReadonlyArray<P.SessionInfo> | undefined
  readonly hasMoreSessions: boolean
  /** By session id, with idle sessions left out. */
  readonly statuses: ReadonlyMap<string, P.Status>
  /** Everything that waits for a person, in any session. `rootID` says where to show it. */
  readonly permissions: ReadonlyArray<P.PermissionRequest>
  readonly questions: ReadonlyArray<P.QuestionRequest>
  readonly approvals: ReadonlyArray<P.DeferredCall>
  /** Calls that wait for a result from outside. */
  readonly calls: ReadonlyArray<P.DeferredCall>
  /** By session id, for as long as something holds the session open. */
  readonly views: ReadonlyMap<string, SessionView>
  /** By session id, oldest first. */
  readonly submissions: ReadonlyMap<string, ReadonlyArray<Submission>>
}
