/**
 * One pass of a workflow's body over its log. The body asks for operations by name. Their outcomes are handed over one
 * at a time, in the order in which they were stored, so a race has the same winner on every pass.
 */
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Latch from "effect/Latch"
import { operationKey, type OperationOutcome, type OperationRef } from "../../domain/events/operations.js"
import type { EventOf } from "../../domain/events/session-event.js"
import { findCall, type Flow } from "../../domain/state.js"
import { workflowLimits } from "../../domain/workflow.js"
import type { Draft } from "../../machine/draft.js"
import type { Journal } from "../../ports/journal.js"
import { whileStorageIsAway } from "../../ports/storage-away.js"
import { type Ended, OperationLog } from "../../transcript/operation-log.js"
import { walk } from "../../transcript/scan.js"
import type { Job } from "../job.js"

export type Operation = Omit<EventOf<"OperationBegan">, "_tag" | "partID">

/** Enough turns of the event loop for the body's promises and fibers to come to rest. */
const restTurns = 4

export class Replay {
  readonly job: Job
  readonly id: string
  readonly log: OperationLog
  /** Fires when the operations that are running should give up. */
  readonly stopping = new AbortController()
  /** What the body has asked for and has not been handed, by key. */
  readonly waiting = new Map<string, (ended: Effect.Effect<Ended>) => void>()
  /** The fibers that are at work for the body, each with its operation if it has one. */
  readonly running = new Map<Fiber.Fiber<unknown>, Operation | undefined>()
  /** Set when the body has broken a rule. It cannot catch that. */
  misuse: string | undefined
  /** Set once the pass is over. It is told if the body goes on regardless. */
  left: (() => void) | undefined
  private readonly news = Latch.makeUnsafe()
  /** Closed while an undo runs and after the last, so that a late outcome cannot change which one is the newest. */
  private readonly takesOutcomes = Latch.makeUnsafe(true)
  /** How many operations have their outcome, and have yet to store it. */
  private inHand = 0
  private readonly journal: Journal["Service"]
  private readonly runFork: (work: Effect.Effect<unknown>) => Fiber.Fiber<unknown>
  private readonly fresh = new Set<string>()
  /** The last commit that the log has had, and the place of the outcome that is next in line. */
  private seq: number
  private nextOrder = 0

  constructor(job: Job, id: string, journal: Journal["Service"], runFork: Replay["runFork"]) {
    this.job = job
    this.id = id
    this.log = new OperationLog(id)
    this.journal = journal
    this.runFork = runFork
    this.seq = this.flow?.since ?? job.session.state.seq
  }

  get flow(): Flow | undefined {
    return findCall(this.job.session.state, this.id)?.flow
  }

  /** Whether the body has yet to reach where an earlier pass was. */
  get isBehind(): boolean {
    return this.log.ended.size - this.nextOrder > this.waiting.size
  }

  readonly nudge = (): void => void this.news.openUnsafe()

  /** Keeps the log level with the session for as long as it runs. */
  readonly follow: Effect.Effect<never> = Effect.suspend(() =>
    this.job.session.watch<never>((_state, commit) => {
      if (commit?.seq === this.seq + 1) this.log.absorb(((this.seq = commit.seq), commit))
      this.nudge()
      return undefined
    }),
  )

  /** Reads the commits that `follow` did not see. */
  readonly catchUp: Effect.Effect<void> = Effect.suspend(() => {
    this.news.closeUnsafe()
    const { id, state } = this.job.session
    if (this.seq >= state.seq) return Effect.void
    const reading = Effect.suspend(() =>
      walk(this.journal, id, { after: this.seq, before: state.seq + 1, limit: 64 }, (commit) => {
        if (commit.seq === this.seq + 1) this.log.absorb(((this.seq = commit.seq), commit))
        return false
      }),
    )
    return Effect.andThen(Effect.orDie(whileStorageIsAway(reading)), this.catchUp)
  })

  /** Waits for anything that has happened since the last `catchUp`. */
  readonly awaitNews: Effect.Effect<void> = this.news.await

  /** Gives whether nothing happened meanwhile. */
  readonly comeToRest: Effect.Effect<boolean> = Effect.map(
    Effect.replicateEffect(Effect.yieldNow, restTurns, { discard: true }),
    () => !this.news.isOpen(),
  )

  /** Whether the log has all that the session's state has, and nothing has happened since. */
  get isLevel(): boolean {
    return !this.news.isOpen() && this.seq === this.job.session.state.seq
  }

  /** Hands the body the earliest outcome that it waits for, and gives whether there was one. */
  readonly handOver: Effect.Effect<boolean> = Effect.suspend(() => {
    let next: readonly [string, Ended] | undefined
    for (const key of this.waiting.keys()) {
      const ended = this.log.ended.get(key)
      // The body never got past a wait that was withdrawn, and must not now.
      if (ended?.outcome._tag === "Withdrawn") continue
      if (ended && ended.order < (next?.[1].order ?? Infinity)) next = [key, ended]
      if (ended?.order === this.nextOrder) break
    }
    if (!next) return Effect.succeed(false)
    const [key, ended] = next
    const give = Effect.suspend(() => {
      const resume = this.waiting.get(key)
      this.waiting.delete(key)
      this.nextOrder = Math.max(this.nextOrder, ended.order + 1)
      resume?.(Effect.succeed(ended))
      return Effect.as(Effect.yieldNow, true)
    })
    // An earlier outcome is passed over only when the body no longer asks for it, as after a deploy.
    return ended.order <= this.nextOrder
      ? give
      : Effect.flatMap(this.comeToRest, (rests) => (rests ? give : Effect.succeed(true)))
  })

  fork(work: Effect.Effect<unknown>, operation?: Operation): void {
    const fiber = this.runFork(work)
    this.running.set(fiber, operation)
    fiber.addObserver((exit) => {
      this.running.delete(fiber)
      if (exit._tag === "Failure" && exit.cause.reasons.some(({ _tag }) => _tag === "Die"))
        this.misuse ??= "An operation could not be stored."
      this.nudge()
    })
  }

  /** Ends the workflow with this error. */
  refuse(message: string): Effect.Effect<never> {
    return Effect.suspend(() => {
      this.misuse ??= message
      this.nudge()
      return Effect.never
    })
  }

  /** Gives an operation's outcome. `perform` runs only if it has none, and is told whether an earlier pass began it. */
  ask(operation: Operation, perform: (hadBegun: boolean) => Effect.Effect<unknown>): Effect.Effect<Ended> {
    return Effect.suspend(() => {
      if (this.left) return (this.left(), Effect.never)
      const { name, kind } = operation
      const key = operationKey(operation)
      const began = this.log.began.get(key)
      if (began && began.kind !== kind)
        return this.refuse(`The operation ${name} is a ${kind} now, and this call began it as a ${began.kind}.`)
      if (!began && this.log.began.size + this.fresh.size >= workflowLimits.operations)
        return this.refuse(`The operation ${name} is over the limit of ${workflowLimits.operations} for one call.`)
      return Effect.callback<Ended>((resume) => {
        this.waiting.set(key, resume)
        if (!this.log.ended.has(key) && !this.flow?.stopped && this.misuse === undefined) {
          if (!began) this.fresh.add(key)
          this.fork(perform(began !== undefined), operation)
        }
        this.nudge()
        return Effect.sync(() => void this.waiting.delete(key))
      })
    })
  }

  /** Stores that it began, unless the workflow has been stopped, in which case the fiber ends here. */
  begin(operation: Operation, more?: (draft: Draft) => void): Effect.Effect<void> {
    let isRefused = false
    const storing = this.storeOnce(this.log.began, operation, (draft) => {
      isRefused = operation.kind !== "undo" && (this.flow?.stopped !== undefined || this.stopping.signal.aborted)
      if (isRefused) return
      draft.answer({ _tag: "Operate" })
      draft.emit({ _tag: "OperationBegan", partID: this.id, ...operation })
      more?.(draft)
    })
    return Effect.flatMap(
      storing,
      () => (this.fresh.delete(operationKey(operation)), isRefused ? Effect.interrupt : Effect.void),
    )
  }

  end({ name, part }: Omit<OperationRef, "partID">, outcome: OperationOutcome): Effect.Effect<void> {
    const storing = this.storeOnce(this.log.ended, { name, part }, (draft) => {
      draft.answer({ _tag: "Operate" })
      draft.emit({ _tag: "OperationEnded", partID: this.id, name, part, outcome })
    })
    if (part === "undo") return storing
    return Effect.acquireUseRelease(
      Effect.sync(() => this.inHand++),
      () => this.takesOutcomes.whenOpen(storing),
      () => Effect.sync(() => (this.inHand--, this.nudge())),
    )
  }

  /** Waits for the outcomes in hand, however long storage is away. With `holdLater`, later ones wait for the next time. */
  storeOutcomes({ holdLater = false } = {}): Effect.Effect<void> {
    const waiting: Effect.Effect<void> = Effect.flatMap(this.catchUp, () => {
      if (this.inHand > 0) return Effect.andThen(this.awaitNews, waiting)
      if (holdLater) this.takesOutcomes.closeUnsafe()
      return this.catchUp
    })
    return Effect.andThen(this.takesOutcomes.open, waiting)
  }

  /** A write that was reported as failed is tried again, and may have been stored all the same. */
  private storeOnce(
    stored: ReadonlyMap<string, unknown>,
    operation: Omit<OperationRef, "partID">,
    decide: (draft: Draft) => void,
  ): Effect.Effect<void> {
    let isBehind = false
    const storing = this.job.commit((draft) => {
      isBehind = this.seq < draft.state.seq
      if (!isBehind && !stored.has(operationKey(operation))) decide(draft)
    })
    const again = () => (this.nudge(), this.storeOnce(stored, operation, decide))
    return Effect.flatMap(storing, () => (isBehind ? Effect.flatMap(this.catchUp, again) : Effect.void))
  }
}
