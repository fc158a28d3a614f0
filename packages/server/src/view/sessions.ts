/** The engine as routes get it behind a host's sign-in: confined to the caller, and showing only the caller's view. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Stream from "effect/Stream"
import type { SessionsService } from "keelson/engine"
import * as P from "keelson/protocol"
import { InternalError } from "keelson/protocol/api"
import { currentCaller } from "../caller.js"
import { eventsSeen } from "./events.js"
import * as seen from "./shapes.js"

type ResultOf<Member> = Effect.Success<Member extends (...args: never) => infer Returned ? Returned : Member>

type Views = {
  readonly [Name in keyof SessionsService]?: (
    result: ResultOf<SessionsService[Name]>,
    sessions: SessionsService,
  ) => ResultOf<SessionsService[Name]>
}

const nothing = (): void => undefined
const flag = (given: boolean): boolean => given

/** A method that is not listed here answers no tenant's caller. */
const views: Views = {
  // Totals and rows hold only the caller's own numbers, days, users and models.
  usage: (used) => used,
  retry: ({ messageID }) => ({ messageID }),
  find: (info) => info && seen.session(info),
  create: seen.session,
  get: seen.session,
  list: (infos) => infos.map(seen.session),
  update: seen.session,
  share: seen.session,
  remove: nothing,
  fork: seen.session,
  rewind: seen.session,
  unrewind: seen.session,
  regenerate: seen.outcome,
  export: ({ info, messages, todos }) => ({
    info: seen.session(info),
    messages: messages.map(seen.message),
    todos: todos.map(seen.todo),
  }),
  // A diff is made of tools' metadata, and names the host's files.
  diff: () => [],
  promptAsync: seen.outcome,
  prompt: ({ outcome, settlement, message }) => ({
    outcome: seen.outcome(outcome),
    settlement: settlement && seen.settlement(settlement),
    message: seen.message(message),
  }),
  schedule: seen.outcome,
  scheduled: (inputs) => inputs.map(seen.scheduled),
  input: seen.inputStatus,
  settled: seen.settlement,
  abort: flag,
  compact: seen.ending,
  queue: seen.queue,
  editQueued: seen.queued,
  withdraw: nothing,
  releaseQueue: flag,
  status: seen.status,
  statuses: (all) => Record.map(all, seen.status),
  activity: seen.activity,
  messages: seen.page,
  message: seen.message,
  todos: (todos) => todos.map(seen.todo),
  snapshot: seen.snapshot,
  timeline: (entries) => entries.flatMap((entry) => seen.timelineEntry(entry) ?? []),
  requests: (page) => ({ ...seen.requests(page), ...(page.next !== undefined && { next: page.next }) }),
  decide: nothing,
  submitResult: nothing,
  signal: nothing,
  replyQuestion: nothing,
  rejectQuestion: nothing,
  subscribe: eventsSeen,
}

/** These speak only of the request. */
const plainRefusals = new Set([
  "InvalidInput",
  "NotFound",
  "SessionNotFound",
  "MessageIDReused",
  "SessionBusy",
  "TooLarge",
  "InboxFull",
])

export const storageAway = () => new P.StorageUnavailable({ message: "Storage is unavailable. Try again later." })

/** The engine's own words for these name a database, a process, a file, an `undo`'s error or all that is on offer. */
const reworded: Readonly<Record<string, () => unknown>> = {
  StorageUnavailable: storageAway,
  SessionDamaged: () => new P.SessionDamaged({ message: "This session cannot be read." }),
  OwnedElsewhere: () => new P.OwnedElsewhere({ message: "This session is running in another process." }),
  RewindRefused: () => new P.RewindRefused({ message: "The session cannot go back there without losing something." }),
  UnknownAgent: () => new P.UnknownAgent({ message: "The agent is not available." }),
  UnknownModel: () => new P.UnknownModel({ message: "The model is not available." }),
}

const refusalSeen = (error: { readonly _tag: string }): Effect.Effect<never, unknown> =>
  plainRefusals.has(error._tag)
    ? Effect.fail(error)
    : Effect.andThen(
        Effect.logWarning("A tenant's caller was refused, and not told why", error),
        Effect.fail(reworded[error._tag]?.() ?? new InternalError({ message: "The request failed." })),
      )

const ReadsWhole = Context.Reference("keelson/server/ReadsWhole", { defaultValue: () => false })

/** For work that sends stored content to the engine again, and none of it to the caller. It stays confined. */
export const readingWhole = Effect.provideService(ReadsWhole, true)

type Answer = Effect.Effect<never, { readonly _tag: string }>

/** Each call follows the caller for whom it runs, so that no route can forget to. */
export const forCaller = (all: SessionsService): SessionsService => {
  const answer = Effect.fnUntraced(function* (name: string, ask: (sessions: SessionsService) => Answer) {
    const caller = yield* currentCaller
    if (caller === undefined) return yield* ask(all)
    const view = (yield* ReadsWhole) ? (result: unknown) => result : Reflect.get(views, name)
    if (view === undefined) return yield* Effect.die(new Error(`Sessions.${name} has no view for a tenant's caller.`))
    const tenant = all.tenant(caller.tenant)
    const own = caller.user === undefined ? tenant : tenant.user(caller.user)
    return view(yield* Effect.catch(ask(own), refusalSeen), own)
  })
  const member = (value: unknown, name: string) =>
    Effect.isEffect(value)
      ? answer(name, (sessions) => Reflect.get(sessions, name))
      : (...args: ReadonlyArray<unknown>) => answer(name, (sessions) => Reflect.get(sessions, name)(...args))
  const service: SessionsService = {
    ...all,
    ...Object.fromEntries(Object.entries(all).map(([name, value]) => [name, member(value, name)])),
    tenant: (name) => forCaller(all.tenant(name)),
    user: (name) => forCaller(all.user(name)),
    events: (options) => Stream.unwrap(service.subscribe(options)),
  }
  return service
}
