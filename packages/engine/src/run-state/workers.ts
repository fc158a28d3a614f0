/** Keeps the fibers that are running equal to the work that each session's state says is owed. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { nothingOwed, owed, type Work } from "../machine/owed.js"
import type { Session } from "../store/session.js"

type Worker = Fiber.Fiber<void>

interface Crew {
  /** A key is entered before its fiber exists, because a fiber starts running as it is forked. */
  readonly working: Map<string, Worker | undefined>
  /** Interrupted, and still cleaning up. */
  readonly stopping: Set<Worker>
}

/** Long enough to kill a process group. A tool that ignores interruption must not wedge its session. */
const stopGrace = "5 seconds"

interface Starts {
  readonly work: (session: Session, work: Work) => Worker
  /** For work whose fiber has ended while it is still owed. */
  readonly rescue: (session: Session, work: Work, exit: Exit.Exit<void>) => Worker
}

export class Workers {
  private readonly crews = new Map<Session, Crew>()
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
    const crew = this.crews.get(session)
    if (!crew) return wanted
    for (const [key, worker] of crew.working) {
      if (wanted.has(key)) continue
      crew.working.delete(key)
      if (worker) this.stop(session, crew, worker)
    }
    return wanted
  }

  reconcile(session: Session): void {
    const wanted = this.cancel(session)
    const crew = this.crews.get(session) ?? { working: new Map(), stopping: new Set() }
    this.crews.set(session, crew)
    for (const work of wanted.values()) {
      if (crew.working.has(work.key)) continue
      crew.working.set(work.key, undefined)
      const worker = this.start.work(session, work)
      crew.working.set(work.key, worker)
      worker.addObserver((exit) => {
        if (crew.working.get(work.key) === worker) crew.working.set(work.key, this.start.rescue(session, work, exit))
      })
    }
    this.dismissIfEmpty(session, crew)
  }

  /** Waits until the session's cancelled work has let go of whatever it held. */
  quiet(session: Session): Effect.Effect<void> {
    return Effect.suspend(() => {
      const stopping = this.crews.get(session)?.stopping
      const workers = Array.from(stopping ?? [])
      // One that outlasts its grace is given up on, so that it delays nothing a second time.
      return Effect.map(awaitStopped(workers), () => workers.forEach((worker) => stopping?.delete(worker)))
    })
  }

  /** Interrupts all work and starts no more. The journal is left as it is: shutdown is not an abort. */
  readonly close: Effect.Effect<void> = Effect.suspend(() => {
    this.closed = true
    for (const session of Array.from(this.crews.keys())) this.reconcile(session)
    return awaitStopped(Array.from(this.crews.values()).flatMap(({ stopping }) => Array.from(stopping)))
  })

  private stop(session: Session, crew: Crew, worker: Worker): void {
    crew.stopping.add(worker)
    worker.interruptUnsafe()
    worker.addObserver(() => {
      crew.stopping.delete(worker)
      this.dismissIfEmpty(session, crew)
    })
  }

  private dismissIfEmpty(session: Session, crew: Crew): void {
    if (crew.working.size + crew.stopping.size === 0 && this.crews.get(session) === crew) this.crews.delete(session)
  }
}

const awaitStopped = (workers: ReadonlyArray<Worker>): Effect.Effect<void> =>
  workers.length === 0
    ? Effect.void
    : Fiber.awaitAll(workers).pipe(Effect.interruptible, Effect.timeoutOption(stopGrace), Effect.asVoid)
