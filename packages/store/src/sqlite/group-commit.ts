/** Gathers the writes of one event-loop turn into one transaction, so that they share one fsync. */
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import type { StorageUnavailable } from "keelson/protocol"
import { type Connection, isBusy, lockWait } from "./connection.js"

interface Write {
  /** Runs inside the transaction. What it returns tells the caller, once that transaction is durable. */
  readonly apply: () => () => void
  readonly fail: (cause: unknown) => void
  /** Set when it first meets another connection's lock. */
  deadline?: number
}

export class GroupCommit {
  private readonly db: Connection
  private readonly waiting = new Set<Write>()
  private scheduled = false

  constructor(db: Connection) {
    this.db = db
  }

  /**
   * `change` may run more than once, and must refuse before it writes anything, since its neighbours commit anyway.
   * A caller that is interrupted while it waits withdraws its change.
   */
  submit<A, E>(change: () => Effect.Effect<A, E>): Effect.Effect<A, E | StorageUnavailable> {
    return Effect.callback<A, E | StorageUnavailable>((resume) => {
      const write: Write = {
        apply: () => {
          const outcome = change()
          return () => resume(outcome)
        },
        fail: (cause) => resume(Effect.fail(this.db.unavailable(cause))),
      }
      this.waiting.add(write)
      this.schedule(setImmediate)
      return Effect.sync(() => this.waiting.delete(write))
    })
  }

  submitAndForget(change: () => void): void {
    const apply = () => {
      change()
      return constVoid
    }
    this.waiting.add({ apply, fail: constVoid })
    this.schedule(setImmediate)
  }

  flush(): void {
    this.scheduled = false
    if (this.waiting.size > 0) this.commit([...this.waiting])
  }

  private schedule(defer: (flush: () => void) => unknown) {
    if (this.scheduled) return
    this.scheduled = true
    defer(() => this.flush())
  }

  private commit(batch: ReadonlyArray<Write>) {
    let replies: ReadonlyArray<() => void>
    try {
      replies = this.db.transaction("IMMEDIATE", () => batch.map((write) => write.apply()))
    } catch (cause) {
      return isBusy(cause) ? this.waitForLock(batch, cause) : this.isolate(batch, cause)
    }
    for (const write of batch) this.waiting.delete(write)
    for (const reply of replies) reply()
  }

  /** One write that is too large for the disk, or meets a corrupt page, must not take the others with it. */
  private isolate(batch: ReadonlyArray<Write>, cause: unknown) {
    for (const write of batch) {
      if (batch.length === 1) this.reject(write, cause)
      else if (this.waiting.has(write)) this.commit([write])
    }
  }

  private waitForLock(batch: ReadonlyArray<Write>, cause: unknown) {
    const now = performance.now()
    this.schedule((flush) => setTimeout(flush, lockWait.pause))
    for (const write of batch) {
      write.deadline ??= now + lockWait.total
      if (now > write.deadline) this.reject(write, cause)
    }
  }

  private reject(write: Write, cause: unknown) {
    this.waiting.delete(write)
    write.fail(cause)
  }
}
