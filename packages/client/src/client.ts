/** The client in Effect's terms: it lives as long as its scope, and so does everything opened on it. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type * as P from "keelson/protocol"
import { type ApiClient, type ClientError, type ClientOptions, makeApi } from "./api.js"
import { type Commands, makeCommands } from "./commands.js"
import { follow } from "./connection.js"
import { makeHistory } from "./history.js"
import { makeNotices } from "./notices.js"
import { makeOverview } from "./overview.js"
import type { ClientState, Submission } from "./state.js"
import { Store } from "./store.js"
import { makeSubmissions } from "./submissions.js"
import { makeViews } from "./views.js"

/** What the Effect form and the plain form are both made from. Nothing here waits for the network. */
export const makeCore = Effect.fnUntraced(function* (options: ClientOptions) {
  const { directory } = options
  const api = yield* makeApi(options)
  const store = new Store()
  yield* Effect.addFinalizer(() => Effect.sync(() => store.listeners.clear()))
  const overview = makeOverview(api, store, directory)
  const submissions = yield* makeSubmissions(api, store, overview, (id): void => views.publish(id))
  const views = yield* makeViews(api, store, overview, submissions.sentTo)
  const notices = yield* makeNotices((id) => directory === undefined || overview.info(id) !== undefined)

  const removed = (id: string): void => [views, submissions, notices, overview].forEach((part) => part.forget(id))

  const heard = (event: P.Event, replayed: boolean): void => {
    const sessionID = "sessionID" in event.properties ? event.properties.sessionID : undefined
    if (sessionID === undefined || overview.isDeleted(sessionID)) return
    if (event.type === "session.deleted") return removed(sessionID)
    overview.heard(sessionID, event)
    views.heard(sessionID, event)
    submissions.heard(sessionID, event)
    notices.heard(event, replayed)
  }

  yield* Effect.forkScoped(
    follow(api, {
      changed: (connection) => store.set({ connection }),
      resync: Effect.map(overview.resync, () => [views, submissions, notices].forEach((part) => part.resync())),
      resumed: views.resumed,
      heard,
    }),
    { startImmediately: true },
  )

  return {
    api,
    getSnapshot: (): ClientState => store.state,
    /** Each gives the function that undoes it. */
    holds: { subscribe: store.listeners.add, open: views.open, onNotice: notices.listen },
    actions: { reload: views.reload, dismiss: submissions.dismiss },
    sending: { submit: submissions.submit, resend: submissions.resend },
    calls: {
      ...makeCommands(api, overview, directory, removed),
      ...makeHistory(api, overview, submissions.submit),
      loadEarlier: views.loadEarlier,
      loadMoreSessions: () => overview.loadMore,
    },
  }
})

const scoped =
  <A>(hold: (argument: A) => () => void) =>
  (argument: A) =>
    Effect.asVoid(
      Effect.acquireRelease(
        Effect.sync(() => hold(argument)),
        (release) => Effect.sync(release),
      ),
    )

export interface ClientService extends Commands {
  readonly api: ApiClient
  readonly getSnapshot: () => ClientState
  readonly subscribe: (listener: () => void) => Effect.Effect<void, never, Scope.Scope>
  readonly open: (sessionID: string) => Effect.Effect<void, never, Scope.Scope>
  readonly onNotice: (listener: (notice: P.Notice) => void) => Effect.Effect<void, never, Scope.Scope>
  /** The state now, and after each change. A slow reader skips to the newest. */
  readonly changes: Stream.Stream<ClientState>
  readonly reload: (sessionID: string) => Effect.Effect<void>
  readonly dismiss: (sessionID: string, messageID: string) => Effect.Effect<void>
  readonly submit: (sessionID: string, prompt: string | P.Prompt) => Effect.Effect<Submission>
  readonly resend: (sessionID: string, messageID: string) => Effect.Effect<Submission>
  readonly loadEarlier: (sessionID: string) => Effect.Effect<void, ClientError>
  readonly loadMoreSessions: () => Effect.Effect<void, ClientError>
}

const make: (options: ClientOptions) => Effect.Effect<ClientService, never, Scope.Scope> = Effect.fnUntraced(function* (
  options: ClientOptions,
) {
  const { api, getSnapshot, holds, actions, sending, calls } = yield* makeCore(options)
  const subscribe = scoped<() => void>(holds.subscribe)
  return {
    api,
    getSnapshot,
    subscribe,
    open: scoped(holds.open),
    onNotice: scoped(holds.onNotice),
    changes: Stream.callback<ClientState>(
      (queue) => {
        const offer = () => void Queue.offerUnsafe(queue, getSnapshot())
        return Effect.map(subscribe(offer), offer)
      },
      { bufferSize: 1, strategy: "sliding" },
    ),
    reload: (sessionID: string) => Effect.sync(() => actions.reload(sessionID)),
    dismiss: (sessionID: string, messageID: string) => Effect.sync(() => actions.dismiss(sessionID, messageID)),
    ...sending,
    ...calls,
  }
})

export class KeelsonClient extends Context.Service<KeelsonClient, ClientService>()("keelson/Client") {
  static readonly make = make
  static readonly layer = (options: ClientOptions): Layer.Layer<KeelsonClient> =>
    Layer.effect(KeelsonClient, make(options))
}
