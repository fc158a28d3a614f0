/** The engine's public face. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type * as P from "keelson/protocol"
import type { EventOptions } from "../feed/event-feed.js"
import type { HeadQuery } from "../ports/journal.js"

export interface PageOptions {
  /** The newest this many. All, if left out. */
  readonly limit?: number | undefined
  /** An earlier page's `next`. */
  readonly before?: string | undefined
}

export interface PromptResult {
  readonly outcome: P.Outcome
  /** Absent for `noReply`. */
  readonly settlement: P.Settlement | undefined
  /** The last reply to the input or, when it got none, the input's own message. */
  readonly message: P.Message
}

/** The earlier name of `PromptResult`. */
export type Turn = PromptResult

export type EventError = P.SubscriberLagged | P.StorageUnavailable

export interface SessionsService {
  create(
    options?: P.NewSession,
  ): Effect.Effect<P.SessionInfo, P.ReadError | P.InvalidInput | P.UnknownAgent | P.UnknownModel>
  get(sessionID: string): Effect.Effect<P.SessionInfo, P.ReadError>
  /** The most recently updated first. */
  list(query?: HeadQuery): Effect.Effect<ReadonlyArray<P.SessionInfo>, P.StorageUnavailable>
  update(sessionID: string, changes: P.SessionChanges): Effect.Effect<P.SessionInfo, P.ReadError | P.InvalidInput>

  /** Aborts it, and removes it and its subagents' sessions for good. */
  remove(sessionID: string): Effect.Effect<void, P.SessionNotFound | P.OwnedElsewhere | P.StorageUnavailable>
  /** A new, idle session with a copy of the history: all of it, or what came before `messageID`. */
  fork(
    sessionID: string,
    options?: { readonly messageID?: string | undefined },
  ): Effect.Effect<P.SessionInfo, P.ReadError | P.NotFound>
  export(sessionID: string): Effect.Effect<P.SessionExport, P.ReadError>
  /** Takes keelson's export or OpenCode's, whole or not at all. */
  import(
    data: unknown,
    options?: { readonly directory?: string | undefined },
  ): Effect.Effect<P.Imported, P.ReadError | P.InvalidInput>
  /** What the `write` and `edit` tools changed, a file at a time. */
  diff(sessionID: string): Effect.Effect<ReadonlyArray<P.FileDiff>, P.ReadError>

  /** Success means that the input is on disk, and will be answered or visibly settled. */
  promptAsync(sessionID: string, prompt: P.Prompt): Effect.Effect<P.Outcome, P.PromptError>
  /** `promptAsync`, then waits for the input to settle. Interrupting the wait leaves the run going. */
  prompt(sessionID: string, prompt: P.Prompt): Effect.Effect<PromptResult, P.PromptError>
  input(sessionID: string, messageID: string): Effect.Effect<P.InputStatus, P.ReadError | P.NotFound>
  /** Waits for an input to settle. One sent with `noReply` never will, and gives `NotFound`. */
  settled(sessionID: string, messageID: string): Effect.Effect<P.Settlement, P.ReadError | P.NotFound>
  /** Ends the run for good. Gives whether there was anything to stop. */
  abort(
    sessionID: string,
    options?: { readonly keepQueue?: boolean | undefined },
  ): Effect.Effect<boolean, P.CommandError>

  /** Summarises an idle session's history for the model, and gives how that ended. */
  compact(
    sessionID: string,
    options?: { readonly model?: P.ModelRef | undefined },
  ): Effect.Effect<P.Ending, P.CommandError | P.SessionBusy | P.UnknownAgent | P.UnknownModel>

  queue(sessionID: string): Effect.Effect<P.InputQueue, P.ReadError>
  editQueued(
    sessionID: string,
    messageID: string,
    content: Pick<P.Prompt, "text" | "parts">,
  ): Effect.Effect<P.QueuedInput, P.CommandError | P.NotFound | P.InvalidInput | P.TooLarge>
  withdraw(sessionID: string, messageID: string): Effect.Effect<void, P.CommandError | P.NotFound>

  status(sessionID: string): Effect.Effect<P.Status, P.ReadError>
  /** By session id, with idle sessions left out. */
  readonly statuses: Effect.Effect<Readonly<Record<string, P.Status>>, P.StorageUnavailable>
  /** All statuses and waiting requests, with what a client needs to drop the events that they already reflect. */
  activity(): Effect.Effect<P.Activity, P.StorageUnavailable>
  /** A reply that is streaming in this process comes with its text so far. */
  messages(sessionID: string, page?: PageOptions): Effect.Effect<P.MessagePage, P.ReadError | P.InvalidInput>
  message(sessionID: string, messageID: string): Effect.Effect<P.Message, P.ReadError | P.NotFound>
  todos(sessionID: string): Effect.Effect<ReadonlyArray<P.Todo>, P.ReadError>
  /** One consistent view, with the newest `limit` messages. */
  snapshot(
    sessionID: string,
    page?: Pick<PageOptions, "limit">,
  ): Effect.Effect<P.Snapshot, P.ReadError | P.InvalidInput>
  timeline(sessionID: string): Effect.Effect<ReadonlyArray<P.TimelineEntry>, P.ReadError>

  /** What waits for a person: everywhere, or in one session and its subagents. */
  requests(sessionID?: string): Effect.Effect<P.PendingRequests, P.StorageUnavailable>
  /** `reject` ends the run. `message` is what the model later reads as the reason. */
  replyPermission(
    requestID: string,
    reply: P.PermissionReply,
    message?: string,
  ): Effect.Effect<void, P.CommandError | P.NotFound>
  replyQuestion(
    requestID: string,
    answers: P.Answers,
  ): Effect.Effect<void, P.CommandError | P.NotFound | P.InvalidInput>
  rejectQuestion(requestID: string): Effect.Effect<void, P.CommandError | P.NotFound>

  /** Starts listening at once, so nothing that happens after it returns is missed. `server.connected` comes first. */
  subscribe(
    options?: EventOptions,
  ): Effect.Effect<Stream.Stream<P.Event, EventError>, P.StorageUnavailable, Scope.Scope>
  /** `subscribe`, from the moment that the stream is run. */
  events(options?: EventOptions): Stream.Stream<P.Event, EventError>

  /** Takes over the session's run if its owner is gone. Gives whether it did. */
  recover(sessionID: string): Effect.Effect<boolean, P.ReadError>
}

export class Sessions extends Context.Service<Sessions, SessionsService>()("keelson/Sessions") {}
