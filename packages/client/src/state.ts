/** What a client knows. Every value is immutable, and whatever did not change keeps its identity. */
import type * as P from "keelson/protocol"

export type Connection =
  | { readonly type: "connecting" }
  | { readonly type: "live" }
  | {
      readonly type: "reconnecting"
      readonly attempt: number
      /** When the next try starts, in epoch milliseconds. */
      readonly next: number
      readonly reason: string
      /** The server is there, and refuses the password or the token. */
      readonly signedOut?: boolean | undefined
    }

/** Why a call was refused or could not be made. `tag` is the server's error tag, or `Unreachable`. */
export interface Problem {
  readonly tag: string
  readonly message: string
}

/** What became of a prompt that the server has. */
export interface Acceptance {
  readonly type: "accepted"
  readonly outcome: P.Accepted
  /** What came of asking the judge about it, if it was asked. */
  readonly judgement?: P.Judgement | undefined
  readonly settlement?: P.Settlement | undefined
}

/** Set only if the client is `shared`. */
export interface Keeping {
  /** Whether it would outlive this window. */
  readonly saved?: boolean | undefined
  /** Why it could not be saved. It is still sent while this window stays open. */
  readonly saveProblem?: string | undefined
}

/** A prompt sent from this client, or from a window that shares its outbox. */
export interface Submission {
  /** Empty while the session that it starts has yet to be created. */
  readonly sessionID: string
  readonly messageID: string
  /** As it was typed, so that a refusal loses nothing. */
  readonly draft: P.Prompt
  readonly status:
    /** It `waitsFor` the server to return, or for an earlier prompt that was refused to be resent or dismissed. */
    | ({ readonly type: "pending"; readonly waitsFor?: "server" | "earlier" | undefined } & Keeping)
    | Acceptance
    | ({ readonly type: "refused"; readonly problem: Problem } & Keeping)
}

export interface OpenSession {
  readonly type: "ready"
  /** Oldest first. A submission on its way is here as an optimistic message, once, under its own id. */
  readonly messages: ReadonlyArray<P.Message>
  readonly hasEarlier: boolean
  readonly todos: ReadonlyArray<P.Todo>
  readonly queue: P.InputQueue
  /** The soonest first. */
  readonly scheduled: ReadonlyArray<P.ScheduledInput>
  readonly diffs: ReadonlyArray<P.FileDiff>
  /** By message id, for every prompt of the session, wherever it was sent from. */
  readonly outcomes: ReadonlyMap<string, Acceptance>
}

export type SessionView =
  | { readonly type: "loading" }
  | { readonly type: "not-found" }
  | { readonly type: "failed"; readonly problem: Problem }
  | OpenSession

/** The most recently updated page of a search. */
export interface FoundSessions {
  readonly sessions: ReadonlyArray<P.SessionInfo>
  readonly hasMore: boolean
}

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
