/** A session in memory: its state, kept level with the journal, and the one way to change it. */
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { StorageUnavailable, type ToolPart } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import { namesIn } from "../domain/events/table.js"
import type { ModelEvent } from "../domain/model.js"
import { partNews, type Streaming } from "../domain/news.js"
import { emptyState, findCall, userOf, type SessionState } from "../domain/state.js"
import { spentIn } from "../domain/usage.js"
import { EventFeed } from "../feed/event-feed.js"
import { project } from "../feed/project.js"
import { Draft } from "../machine/draft.js"
import type { Env } from "../machine/env.js"
import { closeCommit, headOf } from "../machine/rest.js"
import { callsInFlight } from "../machine/steps/claim.js"
import type { Conflict, Journal } from "../ports/journal.js"
import { rewindIn } from "../transcript/history.js"
import { Transcript } from "../transcript/transcript.js"
import type { Loader } from "./loader.js"
import { ReplyBuffer } from "./reply-buffer.js"
import { RunningOutput } from "./running-output.js"
import type { Session, StoreListener, Tagged, Transacted } from "./session.js"
import { holdersOf } from "../domain/scope.js"
import { formatModelRef } from "#internal/protocol"

export interface Surroundings {
  readonly journal: Journal["Service"]
  readonly loader: Loader
  readonly feed: EventFeed["Service"]
  readonly env: Env
  readonly listeners: ReadonlyArray<StoreListener>
}

/** Each conflict means that another writer made progress, so this many in a row means a broken journal. */
const mostConflicts = 50

const isConflict = (error: Tagged): error is Conflict => error._tag === "Conflict"

export class LiveSession implements Session {
  readonly id: string
  state: SessionState
  env: Env
  transcript = new Transcript({ forgetSummarised: true })
  reply: ReplyBuffer | undefined
  /** Set when the journal is known to be ahead, or when a failed append may have been stored after all. */
  behind = false
  private output: RunningOutput | undefined
  private readonly lock = Semaphore.makeUnsafe(1)
  private readonly watchers = new Set<(commit: Commit) => void>()
  private readonly around: Surroundings

  constructor(id: string, around: Surroundings) {
    this.id = id
    this.state = emptyState(id)
    this.around = around
    this.env = around.env
  }

  lay(env: Env): void {
    this.env = env
  }

  get owned(): boolean {
    return this.state.run?.owner === this.around.env.owner
  }

  exclusive<A, E extends Tagged>(body: Effect.Effect<A, E | Conflict>): Transacted<A, E> {
    return this.lock.withPermit(Effect.suspend(() => this.attempt<A, E>(body, 0)))
  }

  /** Brings in what another writer has stored. */
  refresh(): Transacted<void, never> {
    return this.lock.withPermit(
      Effect.suspend(() => {
        this.behind = true
        return this.attempt<void, never>(Effect.void, 0)
      }),
    )
  }

  optimistic<A, E extends Tagged>(body: Effect.Effect<A, E | Conflict>): Transacted<A, E> {
    return this.lock.withPermit(
      Effect.suspend(() => {
        const { run, seq } = this.state
        if (run || this.behind) return this.attempt<A, E>(body, 0)
        return Effect.matchEffect(body, {
          onSuccess: (result) => (this.state.seq > seq ? Effect.succeed(result) : this.attempt<A, E>(body, 0)),
          onFailure: (error): Transacted<A, E> =>
            error instanceof StorageUnavailable ? Effect.fail(error) : this.attempt<A, E>(body, 0),
        })
      }),
    )
  }

  private attempt<A, E extends Tagged>(body: Effect.Effect<A, E | Conflict>, conflicts: number): Transacted<A, E> {
    return Effect.catch(
      this.owned && !this.behind ? body : Effect.andThen(this.catchUp(), body),
      (error): Transacted<A, E> => {
        if (!isConflict(error)) return Effect.fail(error as Exclude<E, Conflict>)
        if (conflicts < mostConflicts) return this.attempt<A, E>(body, conflicts + 1)
        return Effect.fail(new StorageUnavailable({ message: `Every write to session ${this.id} conflicts.` }))
      },
    )
  }

  commit<A>(decide: (draft: Draft) => A): Effect.Effect<A, Conflict | StorageUnavailable> {
    return Effect.suspend(() => {
      const { journal, feed, listeners } = this.around
      const draft = new Draft(this.state, this.env, this.reply?.texts() ?? [], this.output?.tails)
      const result = decide(draft)
      if (draft.events.length === 0) return Effect.succeed(result)
      closeCommit(draft)

      const { events, state, moment } = draft
      const commit = { sessionID: this.id, seq: moment.seq, at: moment.at, events }
      const inputs = namesIn(events, state.info)
      // The commit that ends a step may begin another user's.
      const { step } = this.state.run ?? state.run ?? {}
      // A cancelled call is charged after its step has gone, so its event says whose it was.
      const late = events.find((event) => event._tag === "Spent")
      const spentBy = late?.model
        ? { user: late.user, model: late.model }
        : { user: userOf(this.state), model: step && formatModelRef(step.model) }
      this.behind = true
      const append = () =>
        state.exists || state.copying
          ? journal.append({ commit, head: headOf(state), inputs, spent: spentIn(events), spentBy })
          : journal.remove(commit)
      const doubt = (error: Tagged) =>
        Effect.sync(() => isConflict(error) || listeners.forEach((listener) => listener.doubted?.()))
      // Once it may be on disk, a caller that hangs up must not keep the commit from taking effect.
      const store = (transcript: Transcript) =>
        Effect.uninterruptible(
          Effect.flatMap(Effect.tapError(append(), doubt), (position) => {
            this.transcript = transcript
            this.behind = false
            this.state = state
            const changes = this.transcript.apply(commit)
            for (const listener of listeners) listener.committed?.(this)
            const placed = { ...commit, position }
            const published = feed.publish(placed, holdersOf(state.info), () =>
              project(journal.id, placed, changes, state.info),
            )
            return Effect.map(published, () => {
              this.announce([commit], true)
              return result
            })
          }),
        )
      const rewound = rewindIn(commit)
      if (!rewound) return store(this.transcript)
      return this.around.loader.transcriptAt(this.id, rewound.cut).pipe(
        Effect.mapError(({ message }) => new StorageUnavailable({ message })),
        Effect.flatMap(store),
      )
    })
  }

  /** Under the lock, no delta can slip in between an abort's look at the text and its commit. */
  hear(events: ReadonlyArray<ModelEvent>, wanted: () => boolean): Effect.Effect<void> {
    return this.lock.withPermit(
      Effect.sync(() => {
        const { env, feed } = this.around
        const { run, seq } = this.state
        if (!run?.step || !wanted()) return
        this.reply ??= new ReplyBuffer(this.id, run.step, env)
        const news = this.reply.add(events, env.now())
        if (news.length > 0) feed.stream({ ...holdersOf(this.state.info), sessionID: this.id, seq, news })
      }),
    )
  }

  /** Under the lock, it cannot follow the call's result. */
  showOutput(partID: string, output: string, wanted: () => boolean): Effect.Effect<void> {
    return this.lock.withPermit(
      Effect.sync(() => {
        if (!wanted()) return
        const { env, feed } = this.around
        this.output ??= new RunningOutput()
        this.output.set(partID, output, env.secrets)
        const news = this.printingCalls()
          .filter(({ id }) => id === partID)
          .map(partNews)
        feed.stream({ sessionID: this.id, ...holdersOf(this.state.info), seq: this.state.seq, news })
      }),
    )
  }

  printingCalls(): ReadonlyArray<ToolPart> {
    const { output, transcript, state } = this
    const steps = output ? new Set(callsInFlight(state).map(({ messageID }) => messageID)) : []
    return Array.from(steps).flatMap(
      (id) => output?.views(transcript.find(id)).filter((part) => findCall(state, part.id)) ?? [],
    )
  }

  /** The reply and the calls' output so far, for a subscriber who has missed them. */
  streaming(): ReadonlyArray<Streaming> {
    const { id, state, reply } = this
    const news = [...(reply?.views() ?? []), ...this.printingCalls()].map(partNews)
    return news.length > 0 ? [{ sessionID: id, ...holdersOf(state.info), seq: state.seq, news }] : []
  }

  watch<A>(look: (state: SessionState, commit: Commit | undefined) => A | undefined): Effect.Effect<A> {
    return Effect.callback<A>((resume) => {
      const watcher = (commit: Commit | undefined) => {
        const found = look(this.state, commit)
        if (found === undefined) return
        this.watchers.delete(watcher)
        resume(Effect.succeed(found))
      }
      this.watchers.add(watcher)
      watcher(undefined)
      return Effect.sync(() => void this.watchers.delete(watcher))
    })
  }

  private announce(commits: ReadonlyArray<Commit>, here: boolean): void {
    if (!this.reply?.continues(this.owned ? this.state.run?.step : undefined)) this.reply = undefined
    if (this.output && (!this.owned || this.printingCalls().length === 0)) this.output = undefined
    for (const listener of this.around.listeners) listener.changed?.(this, here)
    for (const commit of commits) for (const watcher of Array.from(this.watchers)) watcher(commit)
  }

  /** Work is started only from the final state: an earlier one may name this owner for a call that has since run. */
  private catchUp() {
    return Effect.map(this.around.loader.newer(this), (loaded) => {
      this.behind = false
      if (!loaded) return
      this.state = loaded.state
      this.transcript = loaded.transcript
      this.announce(loaded.latest, false)
    })
  }
}
