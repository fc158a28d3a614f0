/** The engine's public face. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import type * as P from "keelson/protocol"
import type { AnySchema } from "../domain/any-schema.js"
import type { EventOptions } from "../feed/subscriber.js"
import type { HeadQuery } from "../ports/journal.js"

export interface PageOptions {
  /** The newest this many. All, if left out. */
  readonly limit?: number | undefined
  /** An earlier page's `next`. */
  readonly before?: string | undefined
}

export interface TypedPrompt<Output> extends P.Prompt {
  /** Asks for the answer as a value of this schema. */
  readonly output?: AnySchema<Output> | undefined
}

export interface CallOptions {
  /** Makes the call safe to send again. */
  readonly messageID?: string | undefined
  /** The user for whom it is made. A user's handle sets it. */
  readonly user?: string | undefined
  /** By default it is queued behind a turn that is under way. */
  readonly delivery?: "queue" | "if_idle" | undefined
}

export type ScheduleOptions =
  | {
      /** A time that has passed means now. */
      readonly at: Date | number
    }
  | {
      /** Five fields, or six with the seconds first. The prompt recurs until it is withdrawn. */
      readonly cron: string
      /** An IANA name, such as `Europe/Paris`. The default is UTC. */
      readonly timeZone?: string | undefined
    }

export interface RewindOptions {
  /** The first message to go. */
  readonly before: string
  /** The newest message of a person that the caller has seen. If the session has a later one, it refuses. */
  readonly newest?: string | undefined
  /** The changes that `previewRewind` lists as `pick`, and that are to be restored too. */
  readonly pick?: ReadonlyArray<string> | undefined
}

export interface RegenerateOptions extends Omit<RewindOptions, "before"> {
  /** The person's message to send again. The default is their newest. */
  readonly before?: string | undefined
  /** What to change in it. New content makes it an edit. */
  readonly prompt?: Omit<P.Prompt, "delivery" | "noReply"> | undefined
}

export type RewindError = P.ReadError | P.InvalidInput | P.NotFound | P.SessionBusy | P.RewindRefused

export interface ImportOptions {
  readonly directory?: string | undefined
  /** Defaults to the export's own. */
  readonly tenant?: string | undefined
  /** Defaults to the export's own, if the tenant is. */
  readonly user?: string | undefined
}

export interface PromptResult<Output = never> {
  /** The validated answer, when the prompt had an `output` and was answered. */
  readonly output?: Output | undefined
  readonly outcome: P.Outcome
  /** Absent for `noReply`. */
  readonly settlement: P.Settlement | undefined
  /** The last reply to the input or, when it got none, the input's own message. */
  readonly message: P.Message
}

/** Usage is kept by the day in UTC. Every day counts that overlaps the time from `from` until just before `to`. */
export interface UsageQuery {
  readonly from?: Date | number | string | undefined
  readonly to?: Date | number | string | undefined
  /** The default is all three. */
  readonly by?: ReadonlyArray<"day" | "model" | "user"> | undefined
}

export type EventError = P.SubscriberLagged | P.StorageUnavailable

export interface SessionsService {
  /**
   * The same methods, confined to one tenant. It throws `InvalidInput` for an empty name. A wrapper of this service
   * passes itself as `through`, so that the tenant's calls go through it too.
   */
  tenant(this: void, name: string, through?: SessionsService): SessionsService
  /** A tenant's methods, confined to one of its users. It throws `InvalidInput` for an empty name, or with no tenant. */
  user(this: void, name: string): SessionsService
  /** Sets which other users have a session, 100 at most. Of users, only its owner may. */
  share(
    this: void,
    sessionID: string,
    users: ReadonlyArray<string>,
  ): Effect.Effect<P.SessionInfo, P.ReadError | P.InvalidInput>
  /** Each model call counts once: a fork adds nothing, and a delete refunds nothing. */
  usage(this: void): Effect.Effect<P.Usage, P.InvalidInput | P.StorageUnavailable>
  usage(this: void, query: UsageQuery): Effect.Effect<ReadonlyArray<P.UsageRow>, P.InvalidInput | P.StorageUnavailable>
  /** Removes every session of a tenant or of a user. The unconfined service refuses. */
  erase(this: void): Effect.Effect<void, P.InvalidInput | P.OwnedElsewhere | P.StorageUnavailable>
  /** The session that was created with this key, if there is one. */
  find(
    this: void,
    key: string,
    options?: { readonly tenant?: string | undefined; readonly user?: string | undefined },
  ): Effect.Effect<P.SessionInfo | undefined, P.SessionDamaged | P.StorageUnavailable>

  create(
    this: void,
    options?: P.NewSession,
  ): Effect.Effect<P.SessionInfo, P.ReadError | P.InvalidInput | P.UnknownAgent | P.UnknownModel>
  get(this: void, sessionID: string): Effect.Effect<P.SessionInfo, P.ReadError>
  /** The most recently updated first. */
  list(
    this: void,
    query?: Omit<HeadQuery, "askingFor" | "dueAfter" | "exceptOwners">,
  ): Effect.Effect<ReadonlyArray<P.SessionInfo>, P.StorageUnavailable>
  update(
    this: void,
    sessionID: string,
    changes: P.SessionChanges,
  ): Effect.Effect<P.SessionInfo, P.ReadError | P.InvalidInput>

  /** Aborts it, and removes it and its subagents' sessions for good. */
  remove(
    this: void,
    sessionID: string,
  ): Effect.Effect<void, P.SessionNotFound | P.InvalidInput | P.OwnedElsewhere | P.StorageUnavailable>
  /** A new, idle session with a copy of the history: all of it, or what came before `messageID`. */
  fork(
    this: void,
    sessionID: string,
    options?: { readonly messageID?: string | undefined; readonly user?: string | undefined },
  ): Effect.Effect<P.SessionInfo, P.ReadError | P.NotFound | P.InvalidInput>
  /** Takes an idle session back in place. It undoes the calls that have an `undo`, and lists the others as done. */
  rewind(this: void, sessionID: string, options: RewindOptions): Effect.Effect<P.SessionInfo, RewindError>
  /** What going back to there would restore, and what would stay. It changes nothing. */
  previewRewind(
    this: void,
    sessionID: string,
    options: Pick<RewindOptions, "before">,
  ): Effect.Effect<P.RewindPreview, RewindError>
  /** Undoes every rewind since the last prompt. With none, it changes nothing. */
  unrewind(this: void, sessionID: string): Effect.Effect<P.SessionInfo, RewindError>
  /** Stops the reply to a person's message, rewinds to it and sends it again. No call that stays done is lost from view. */
  regenerate(
    this: void,
    sessionID: string,
    options?: RegenerateOptions,
  ): Effect.Effect<P.Outcome, RewindError | P.PromptError>
  export(this: void, sessionID: string): Effect.Effect<P.SessionExport, P.ReadError>
  /** Takes keelson's export or OpenCode's, whole or not at all. */
  import(this: void, data: unknown, options?: ImportOptions): Effect.Effect<P.Imported, P.ReadError | P.InvalidInput>
  /** What `write`, `edit` and commands changed, a file at a time. */
  diff(this: void, sessionID: string): Effect.Effect<ReadonlyArray<P.FileDiff>, P.ReadError>

  /** Success means that the input is on disk, and will be answered or visibly settled. */
  promptAsync(this: void, sessionID: string, prompt: TypedPrompt<unknown>): Effect.Effect<P.Outcome, P.PromptError>
  /** `promptAsync`, then waits for the input to settle. Interrupting the wait leaves the run going. */
  prompt<Output = never>(
    this: void,
    sessionID: string,
    prompt: TypedPrompt<Output>,
  ): Effect.Effect<PromptResult<Output>, P.PromptError>
  /** Starts a tool in a turn of its own, with no model. Its `approval` and the hooks apply, and permission rules do not. */
  call(
    this: void,
    sessionID: string,
    name: string,
    input: P.Metadata,
    options?: CallOptions,
  ): Effect.Effect<P.Outcome, P.PromptError>
  /** Accepts a prompt now, and gives it a turn at its time, or as soon after as a host is up. `withdraw` takes it back. */
  schedule(
    this: void,
    sessionID: string,
    prompt: TypedPrompt<unknown>,
    options: ScheduleOptions,
  ): Effect.Effect<P.Outcome, P.PromptError>
  /** Stores a person's reply in the agent's place, and runs nothing. A busy session refuses it. */
  append(
    this: void,
    sessionID: string,
    reply: { readonly author: string; readonly text: string },
  ): Effect.Effect<P.Message, P.PromptError>
  /** The soonest first. */
  scheduled(this: void, sessionID: string): Effect.Effect<ReadonlyArray<P.ScheduledInput>, P.ReadError>
  input(this: void, sessionID: string, messageID: string): Effect.Effect<P.InputStatus, P.ReadError | P.NotFound>
  /** Waits for an input to settle. One sent with `noReply` never will, and gives `NotFound`. */
  settled(this: void, sessionID: string, messageID: string): Effect.Effect<P.Settlement, P.ReadError | P.NotFound>
  /** Ends the run for good. Gives whether there was anything to stop. */
  abort(
    this: void,
    sessionID: string,
    options?: { readonly keepQueue?: boolean | undefined },
  ): Effect.Effect<boolean, P.CommandError>

  /** Summarises an idle session's history for the model, and gives how that ended. */
  compact(
    this: void,
    sessionID: string,
    options?: { readonly model?: P.ModelRef | undefined },
  ): Effect.Effect<P.Ending, P.CommandError | P.SessionBusy | P.UnknownAgent | P.UnknownModel>

  queue(this: void, sessionID: string): Effect.Effect<P.InputQueue, P.ReadError>
  editQueued(
    this: void,
    sessionID: string,
    messageID: string,
    content: Pick<P.Prompt, "text" | "parts">,
  ): Effect.Effect<P.QueuedInput, P.CommandError | P.NotFound | P.InvalidInput | P.TooLarge>
  withdraw(this: void, sessionID: string, messageID: string): Effect.Effect<void, P.CommandError | P.NotFound>
  /** Takes a failed turn up again, with no new message. `settled` follows the input that it names. */
  retry(this: void, sessionID: string): Effect.Effect<{ readonly messageID: string }, P.CommandError | P.InvalidInput>
  /** Lets a held queue take its turns, and gives whether it was held. */
  releaseQueue(this: void, sessionID: string): Effect.Effect<boolean, P.CommandError>

  status(this: void, sessionID: string): Effect.Effect<P.Status, P.ReadError>
  /** By session id, with idle sessions left out. */
  readonly statuses: Effect.Effect<Readonly<Record<string, P.Status>>, P.StorageUnavailable>
  /** All statuses and waiting requests, with what a client needs to drop the events that they already reflect. */
  activity(this: void): Effect.Effect<P.Activity, P.StorageUnavailable>
  /** A reply that is streaming in this process comes with its text so far. */
  messages(
    this: void,
    sessionID: string,
    page?: PageOptions,
  ): Effect.Effect<P.MessagePage, P.ReadError | P.InvalidInput>
  message(this: void, sessionID: string, messageID: string): Effect.Effect<P.Message, P.ReadError | P.NotFound>
  todos(this: void, sessionID: string): Effect.Effect<ReadonlyArray<P.Todo>, P.ReadError>
  /** One consistent view, with the newest `limit` messages. */
  snapshot(
    this: void,
    sessionID: string,
    page?: Pick<PageOptions, "limit">,
  ): Effect.Effect<P.Snapshot, P.ReadError | P.InvalidInput>
  timeline(this: void, sessionID: string): Effect.Effect<ReadonlyArray<P.TimelineEntry>, P.ReadError>

  /** What waits for a person: everywhere, or in one session and its subagents. A query gives a page, newest first. */
  requests<Query extends string | P.RequestQuery | undefined = undefined>(
    this: void,
    query?: Query,
  ): Effect.Effect<P.RequestPage, P.StorageUnavailable | (Query extends object ? P.InvalidInput : never)>
  /** An approved call runs at most once. A refusal is that call's error, and the run goes on. */
  decide(
    this: void,
    requestID: string,
    decision: P.Decision,
  ): Effect.Effect<void, P.CommandError | P.NotFound | P.InvalidInput>
  /** Answers a call of a tool that has no `run`. The model reads a string as it is, and any other value as JSON. */
  submitResult(
    this: void,
    requestID: string,
    value: unknown,
    options?: { readonly isError?: boolean | undefined },
  ): Effect.Effect<void, P.CommandError | P.NotFound | P.InvalidInput>
  /** Gives a JSON value to the workflow that waits for this name, now or later. Each `id` of a name counts once. */
  signal(
    this: void,
    sessionID: string,
    name: string,
    value?: unknown,
    options?: { readonly id?: string | undefined },
  ): Effect.Effect<void, P.CommandError | P.InvalidInput | P.InboxFull>
  /** `reject` ends the run, unless it has a `message`, which the model then reads. */
  replyPermission(
    this: void,
    requestID: string,
    reply: P.PermissionReply,
    message?: string,
  ): Effect.Effect<void, P.CommandError | P.NotFound>
  replyQuestion(
    this: void,
    requestID: string,
    answers: P.Answers,
  ): Effect.Effect<void, P.CommandError | P.NotFound | P.InvalidInput>
  rejectQuestion(this: void, requestID: string): Effect.Effect<void, P.CommandError | P.NotFound>

  /** Starts listening at once, so nothing that happens after it returns is missed. `server.connected` comes first. */
  subscribe(
    this: void,
    options?: EventOptions,
  ): Effect.Effect<Stream.Stream<P.Event, EventError>, P.StorageUnavailable, Scope.Scope>
  /** `subscribe`, from the moment that the stream is run. */
  events(this: void, options?: EventOptions): Stream.Stream<P.Event, EventError>

  /** Takes over the session's run if its owner is gone. Gives whether it did. */
  recover(this: void, sessionID: string): Effect.Effect<boolean, P.ReadError>
}

export class Sessions extends Context.Service<Sessions, SessionsService>()("keelson/Sessions") {}
