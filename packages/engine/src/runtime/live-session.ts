/** A session in memory: its state, kept level with the journal, and the one way to change it. */
import type * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { SessionDamaged, type Status, StorageUnavailable } from "keelson/protocol"
import type { Feed } from "../events/feed.js"
import { project } from "../events/project.js"
import { Draft, type Host } from "../machine/draft.js"
import { replay } from "../machine/evolve.js"
import { emptyState, type SessionState } from "../machine/state.js"
import type { Commit, Conflict, Head, Journal } from "../ports/journal.js"
import type { RunState } from "../run-state/run-state.js"
import { Transcript } from "../transcript/transcript.js"
import type { ReplyBuffer } from "./reply-buffer.js"

export interface Surroundings {
  readonly journal: Journal["Service"]
  readonly runState: RunState["Service"]
  readonly clock: Clock.Clock
  readonly feed: Feed
  readonly host: Host
  /** Called the moment that a commit changes the state, so that no work of the old state can see the new. */
  readonly cancel: (session: LiveSession) => void
  /** Called after every change of state, with the lock held. `here` says that this engine made it. */
  readonly changed: (session: LiveSession, here: boolean) => void
}

const loadBatch = 512
/** Each conflict means that another writer made progress, so this many in a row means a broken journal. */
const mostConflicts = 50

const sameStatus = (a: Status, b: Status): boolean => a.type === b.type && JSON.stringify(a) === JSON.stringify(b)

const headOf = ({ info, seq, status, run, delegations, queue, objectives }: SessionState): Head => ({
  info,
  seq,
  status,
  active: run !== undefined || delegations.length > 0,
  delegating: delegations.length > 0 || undefined,
  todosAt: run || queue.length > 0 ? undefined : objectives.todosAt,
  owner: run?.owner,
  workspace: (run ?? delegations[0])?.workspace,
})

type Tagged = { readonly _tag: string }
type Outcome<A, E> = Effect.Effect<A, Exclude<E, Conflict> | StorageUnavailable | SessionDamaged>

const isConflict = (error: Tagged): error is Conflict => error._tag === "Conflict"

export class LiveSession {
  readonly id: string
  state: SessionState
  readonly transcript = new Transcript({ forgetSummarised: true })
  /** Set while a model call streams. */
  reply: ReplyBuffer | undefined
  /** How many callers are using it. It stays in memory while any is, or while this engine owns its run. */
  users = 0
  lastUsed = 0
  /** Set when the journal is known to be ahead, or when a failed append may have been stored after all. */
  behind = false
  readonly lock = Semaphore.makeUnsafe(1)
  private readonly watchers = new Set<(commit: Commit) => void>()
  private readonly around: Surroundings

  constructor(id: string, around: Surroundings) {
    this.id = id
    this.state = emptyState(id)
    this.around = around
  }

  get owned(): boolean {
    return this.state.run?.owner === this.around.host.owner
  }

  /**
   * Runs `body` alone, on the latest state, and again if another process wrote first. The owner skips the check for
   * news: if it has been replaced, its next append conflicts.
   */
  exclusive<A, E extends Tagged>(body: Effect.Effect<A, E | Conflict>): Outcome<A, E> {
    return this.lock.withPermit(Effect.suspend(() => this.attempt<A, E>(body, 0)))
  }

  /**
   * As `exclusive`, for a body that nearly always commits and does nothing else. The append proves that the state was
   * the latest, so the journal is read only if there was none.
   */
  optimistic<A, E extends Tagged>(body: Effect.Effect<A, E | Conflict>): Outcome<A, E> {
    return this.lock.withPermit(
      Effect.suspend(() => {
        const { run, seq } = this.state
        if (run || this.behind) return this.attempt<A, E>(body, 0)
        return Effect.matchEffect(body, {
          onSuccess: (result) => (this.state.seq > seq ? Effect.succeed(result) : this.attempt<A, E>(body, 0)),
          onFailure: (error): Outcome<A, E> =>
            error instanceof StorageUnavailable ? Effect.fail(error) : this.attempt<A, E>(body, 0),
        })
      }),
    )
  }

  private attempt<A, E extends Tagged>(body: Effect.Effect<A, E | Conflict>, conflicts: number): Outcome<A, E> {
    return Effect.catch(
      this.owned && !this.behind ? body : Effect.andThen(this.catchUp(), body),
      (error): Outcome<A, E> => {
        if (!isConflict(error)) return Effect.fail(error as Exclude<E, Conflict>)
        if (conflicts < mostConflicts) return this.attempt<A, E>(body, conflicts + 1)
        return Effect.fail(new StorageUnavailable({ message: `Every write to session ${this.id} conflicts.` }))
      },
    )
  }

  /** Decides, stores, publishes, and starts or stops work. Use it inside `exclusive`. */
  commit<A>(decide: (draft: Draft) => A): Effect.Effect<A, Conflict | StorageUnavailable> {
    return Effect.suspend(() => {
      const { journal, runState, clock, feed, host } = this.around
      const draft = new Draft(this.state, clock.currentTimeMillisUnsafe(), host, this.reply?.texts() ?? [])
      const result = decide(draft)
      if (draft.events.length === 0) return Effect.succeed(result)
      const status = runState.status(draft.state.run)
      if (!sameStatus(status, draft.state.status)) draft.emit({ _tag: "StatusChanged", status })

      const { events, state, moment } = draft
      const commit = { sessionID: this.id, seq: moment.seq, at: moment.at, events }
      const inputs = events.flatMap((event) => (event._tag === "InputAccepted" ? [event.input.id] : []))
      this.behind = true
      const stored = state.exists ? journal.append({ commit, head: headOf(state), inputs }) : journal.remove(commit)
      // Once it may be on disk, a caller that hangs up must not keep the commit from taking effect.
      return Effect.uninterruptible(
        Effect.flatMap(stored, (position) => {
          this.behind = false
          this.state = state
          const changes = this.transcript.apply(commit)
          this.around.cancel(this)
          const placed = { ...commit, position }
          const published = feed.publish(placed, () => project(journal.id, placed, changes, state.info))
          return Effect.map(published, () => {
            this.announce([commit], true)
            return result
          })
        }),
      )
    })
  }

  /** Waits until `look` finds something: now, or after some later commit, which it is given. */
  until<A>(look: (state: SessionState, commit: Commit | undefined) => A | undefined): Effect.Effect<A> {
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
    this.around.changed(this, here)
    for (const commit of commits) for (const watcher of Array.from(this.watchers)) watcher(commit)
  }

  /** Work is started only from the final state: an earlier one may name this owner for a call that has since run. */
  private catchUp() {
    return Effect.gen({ self: this }, function* () {
      const commits: Array<Commit> = []
      for (let more = true; more;) {
        const after = commits.at(-1)?.seq ?? this.state.seq
        const batch = yield* this.around.journal.read(this.id, { after, limit: loadBatch })
        commits.push(...batch)
        more = batch.length === loadBatch
        if (more) yield* Effect.yieldNow
      }
      const deleted = commits.at(-1)?.events.some(({ _tag }) => _tag === "Deleted")
      const gap = commits.findIndex(({ seq }, index) => seq !== this.state.seq + index + 1)
      if (gap !== -1 && !deleted) {
        return yield* new SessionDamaged({ message: `Session ${this.id} lacks commit ${this.state.seq + gap + 1}.` })
      }
      this.behind = false
      for (const commit of commits) {
        this.state = replay(this.state, commit)
        this.transcript.apply(commit)
      }
      if (commits.length > 0) this.announce(commits, false)
    })
  }
}
