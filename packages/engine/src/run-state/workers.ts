/** Keeps the fibers that are running equal to the work that each session's state says is owed. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { Job } from "../execution/job.js"
import { nothingOwed, owed, type Work } from "../machine/owed.js"
import type { Session } from "../store/session.js"

type Worker = Fiber.Fiber<void>

interface SessionWorkers {
  /** A key is entered before its fiber exists, because a fiber starts running as it is forked. */
  readonly working: Map<string, { readonly job: Job; readonly worker?: Worker }>
  /** No longer owed, and still cleaning up. */
  readonly stopping: Set<Worker>
}

/** Long enough to kill a process group. A tool that ignores interruption must not wedge its session. */
const stopGrace = "5 seconds"

interface Starts {
  readonly work: (job: Job, work: Work) => Worker
  /** For work whose fiber has ended while it is still owed. */
  readonly rescue: (job: Job, work: Work, exit: Exit.Exit<void>) => Worker
}

export class Workers {
  private readonly bySession = new Map<Session, SessionWorkers>()
  private readonly owner: string
  private readonly start: Starts
  private closed = false

  constructor(owner: string, start: Starts) {
    this.owner = owner
    this.start = start
  }

  /** Interrupts the work that is no longer owed, and gives the work that is. */
  cancel(session: Session): ReadonlyMap<string, Work> {
    const wanted = this.closed ? nothingOwed : owed(session.state, this.owner)
    const workers = this.bySession.get(session)
    if (!workers) return wanted
    for (const [key, { job, worker }] of workers.working) {
      if (wanted.has(key)) continue
      workers.working.delete(key)
      if (!worker) continue
      workers.stopping.add(worker)
      if (!job.isFinishing) worker.interruptUnsafe()
      worker.addObserver(() => {
        workers.stopping.delete(worker)
        this.dismissIfEmpty(session, workers)
      })
    }
    return wanted
  }

  reconcile(session: Session): void {
    const wanted = this.cancel(session)
    if (wanted.size === 0 && !this.bySession.has(session)) return
    const workers = this.bySession.get(session) ?? { working: new Map(), stopping: new Set() }
    this.bySession.set(session, workers)
    for (const work of wanted.values()) {
      if (workers.working.has(work.key)) continue
      const job = new Job(session, work.key)
      workers.working.set(work.key, { job })
      const worker = this.start.work(job, work)
      workers.working.set(work.key, { job, worker })
      worker.addObserver((exit) => {
        if (workers.working.get(work.key)?.worker === worker)
          workers.working.set(work.key, { job, worker: this.start.rescue(job, work, exit) })
      })
    }
    this.dismissIfEmpty(session, workers)
  }

  /** Waits until the session's cancelled work has let go of whatever it held. */
  quiet(session: Session): Effect.Effect<void> {
    return Effect.suspend(() => {
      const stopping = this.bySession.get(session)?.stopping
      if (!stopping?.size) return Effect.void
      const stopped = Array.from(stopping)
      // One that outlasts its grace is given up on, so that it delays nothing a second time.
      return Effect.map(awaitStopped(stopped), () => stopped.forEach((worker) => stopping.delete(worker)))
    })
  }

  /** Interrupts all work and starts no more. The journal is left as it is: shutdown is not an abort. */
  readonly close: Effect.Effect<void> = Effect.suspend(() => {
    this.closed = true
    for (const session of Array.from(this.bySession.keys())) this.reconcile(session)
    return awaitStopped(Array.from(this.bySession.values()).flatMap(({ stopping }) => Array.from(stopping)))
  })

  private dismissIfEmpty(session: Session, workers: SessionWorkers): void {
    if (workers.working.size + workers.stopping.size === 0 && this.bySession.get(session) === workers)
      this.bySession.delete(session)
  }
}

const awaitStopped = (workers: ReadonlyArray<Worker>): Effect.Effect<void> =>
  workers.length === 0
    ? Effect.void
    : Fiber.awaitAll(workers).pipe(Effect.interruptible, Effect.timeoutOption(stopGrace), Effect.asVoid)
