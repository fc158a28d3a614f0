/** Open sessions: each is loaded from a snapshot, kept up by events, and loaded again when it may have drifted. */
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type * as P from "keelson/protocol"
import { type ApiClient, call, type ClientError, isTransient, toProblem, Unreachable } from "./api.js"
import { persist } from "./backoff.js"
import { type Sent, withOptimistic } from "./optimistic.js"
import { applyToOutcomes, fromTimeline, type Outcomes } from "./outcomes.js"
import { fromWire, type Overview } from "./overview.js"
import type { SessionView } from "./state.js"
import { isSame, type Store, withEntry } from "./store.js"
import { applyEvent, fromSnapshot, isStreaming, type Transcript } from "./transcript.js"

const pageSize = 200

interface View {
  readonly id: string
  holders: number
  transcript: Transcript | undefined
  /** Shown while there is no transcript. */
  placeholder: Exclude<SessionView, { type: "ready" }>
  diffs: ReadonlyArray<P.FileDiff>
  outcomes: Outcomes
  /** Events about inputs, from when the timeline is asked for until it has come. */
  sinceTimeline: Array<P.Event> | undefined
  /** Events since a snapshot was asked for, which it may be too old to hold. */
  meanwhile: Array<P.Event> | undefined
  /** Events were lost, so nothing of the transcript may be carried over. */
  stale: boolean
  /** The first message that a rewind has taken away. */
  rewoundTo?: string | undefined
}

const changesFiles = ({ type, properties }: P.Event): boolean =>
  type === "message.part.updated" &&
  properties.part.type === "tool" &&
  properties.part.state.status === "completed" &&
  ("filediff" in properties.part.state.metadata || "changes" in properties.part.state.metadata)

export const makeViews = Effect.fnUntraced(function* (
  api: ApiClient,
  store: Store,
  overview: Overview,
  sentTo: (sessionID: string) => ReadonlyArray<Sent>,
) {
  const views = new Map<string, View>()
  const runLoad = yield* FiberMap.makeRuntime<never, string>()
  const runDiffs = yield* FiberMap.makeRuntime<never, string>()
  const runOutcomes = yield* FiberMap.makeRuntime<never, string>()

  const render = ({ id, transcript, placeholder, diffs, outcomes }: View): SessionView => {
    if (!transcript) return placeholder
    const { todos, queue, scheduled, next } = transcript
    const messages = withOptimistic(transcript, sentTo(id))
    return { type: "ready", messages, hasEarlier: next !== undefined, todos, queue, scheduled, diffs, outcomes }
  }

  const publish = (id: string): void => {
    const view = views.get(id)
    const [shown, before] = [view && render(view), store.state.views.get(id)]
    if (!shown || !before || !isSame(shown, before)) store.set({ views: withEntry(store.state.views, id, shown) })
  }

  const stop = (id: string): void => {
    runLoad(id, Effect.void)
    runDiffs(id, Effect.void)
    runOutcomes(id, Effect.void)
  }

  const blank = (view: View, placeholder: View["placeholder"]): void => {
    Object.assign(view, { placeholder, transcript: undefined, meanwhile: undefined })
    publish(view.id)
  }

  const loadDiffs = (view: View): void => {
    const fetched = persist(call(api.session.diff({ params: { sessionID: view.id } })), Infinity)
    const shown = Effect.map(fetched, (diffs) => {
      if (diffs.length > 0 || view.diffs.length > 0) view.diffs = diffs
      publish(view.id)
    })
    runDiffs(view.id, Effect.ignore(shown))
  }

  const loadOutcomes = (view: View): void => {
    const since: Array<P.Event> = (view.sinceTimeline = [])
    const fetched = persist(call(api.session.timeline({ params: { sessionID: view.id } })), Infinity)
    const shown = Effect.map(fetched, (timeline) => {
      const outcomes = since.reduce(applyToOutcomes, fromTimeline(timeline))
      if (outcomes.size > 0) view.outcomes = outcomes
      view.sinceTimeline = undefined
      publish(view.id)
    })
    runOutcomes(view.id, Effect.ignore(shown))
  }

  /** A subagent's edits count as its ancestors' too. If its ancestry is not known, any open session may be one. */
  const refreshDiffs = (id: string): void => {
    const [info, view] = [overview.info(id), views.get(id)]
    if (!info) return views.forEach(loadDiffs)
    if (view) loadDiffs(view)
    if (info.parentID !== undefined) refreshDiffs(info.parentID)
  }

  const fetchSnapshot = Effect.fnUntraced(function* (view: View) {
    const limit = Math.max(pageSize, view.stale ? (view.transcript?.messages.length ?? 0) : 0)
    const oldest = view.stale ? 0 : (view.transcript?.seq ?? 0)
    const meanwhile: Array<P.Event> = (view.meanwhile = [])
    const snapshot = yield* call(api.session.snapshot({ params: { sessionID: view.id }, query: { limit } }))
    if (snapshot.seq < oldest) return yield* new Unreachable({ message: "The server sent an outdated snapshot" })
    const transcript = meanwhile.reduce(applyEvent, fromSnapshot(snapshot, view.stale ? undefined : view.transcript))
    if (view.stale || !view.transcript) loadOutcomes(view)
    Object.assign(view, { transcript, meanwhile: undefined, stale: false, rewoundTo: snapshot.info.revert?.messageID })
    overview.learn([fromWire(snapshot.info)])
    publish(view.id)
    return loadDiffs(view)
  })

  /** What is on show stays there while the server is away. With nothing to show, the problem is shown at once. */
  const report = (view: View, error: ClientError): void => {
    if (error._tag === "SessionNotFound") blank(view, { type: "not-found" })
    else if (!view.transcript || !isTransient(error)) blank(view, { type: "failed", problem: toProblem(error) })
  }

  const load = (view: View): void => {
    if (overview.isDeleted(view.id)) return blank(view, { type: "not-found" })
    const once = Effect.tapError(fetchSnapshot(view), (error) => Effect.sync(() => report(view, error)))
    const healed = Effect.repeat(persist(once, Infinity), { while: () => view.transcript?.gap === true, times: 3 })
    runLoad(view.id, Effect.ignore(healed))
  }

  return {
    publish,

    open: (id: string): (() => void) => {
      const view: View = views.get(id) ?? {
        id,
        holders: 0,
        transcript: undefined,
        placeholder: { type: "loading" },
        diffs: [],
        outcomes: new Map(),
        sinceTimeline: undefined,
        meanwhile: undefined,
        stale: false,
      }
      views.set(id, view)
      publish(id)
      if (view.holders++ === 0) load(view)
      let held = true
      return () => {
        if (!held) return
        held = false
        if (--view.holders > 0) return
        views.delete(id)
        stop(id)
        publish(id)
      }
    },

    reload: (id: string): void => {
      const view = views.get(id)
      if (view && !view.transcript) blank(view, { type: "loading" })
      if (view) load(view)
    },

    loadEarlier: Effect.fnUntraced(function* (sessionID: string) {
      const view = views.get(sessionID)
      const before = view?.transcript?.next
      if (!view || before === undefined) return
      const page = yield* call(api.session.messages({ params: { sessionID }, query: { limit: pageSize, before } }))
      if (view.transcript?.next !== before) return
      const messages = page.body.concat(view.transcript.messages)
      view.transcript = { ...view.transcript, messages, next: page.headers["x-next-cursor"] }
      publish(sessionID)
    }),

    heard: (sessionID: string, event: P.Event): void => {
      if (changesFiles(event)) refreshDiffs(sessionID)
      const view = views.get(sessionID)
      if (!view) return
      view.meanwhile?.push(event)
      if (event.type.startsWith("input.")) view.sinceTimeline?.push(event)
      view.outcomes = applyToOutcomes(view.outcomes, event)
      // It was opened before it existed.
      if (event.type === "session.created" && view.placeholder.type === "not-found") load(view)
      // A rewind, or its undoing, changes the files too, and can reach beyond the pages that are loaded.
      if (event.type === "session.updated" && event.properties.info.revert?.messageID !== view.rewoundTo) {
        Object.assign(view, { rewoundTo: event.properties.info.revert?.messageID, stale: true })
        load(view)
      }
      if (!view.transcript || view.stale) return
      view.transcript = applyEvent(view.transcript, event)
      publish(sessionID)
      if (view.transcript.gap && !view.meanwhile) load(view)
    },

    forget: (id: string): void => {
      const view = views.get(id)
      stop(id)
      if (view) blank(view, { type: "not-found" })
      // Its edits no longer count as its ancestors'.
      const parentID = overview.info(id)?.parentID
      if (parentID !== undefined) refreshDiffs(parentID)
    },

    resync: (): void =>
      views.forEach((view) => {
        view.stale = true
        load(view)
      }),

    /** If the server was restarted, what it had streamed is gone, and no event says so. */
    resumed: (): void =>
      views.forEach((view) => {
        if (!view.transcript || view.meanwhile || isStreaming(view.transcript)) load(view)
      }),
  }
})
