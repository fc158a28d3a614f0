/** One subscriber's unread events. It is cut off rather than allowed to grow, and never makes a publisher wait. */
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { type Event, type StorageUnavailable, SubscriberLagged } from "keelson/protocol"

type Cutoff = SubscriberLagged | StorageUnavailable

/** Events that were published together, and their bytes. */
interface Offer {
  readonly events: ReadonlyArray<Event>
  readonly size: number
}

/** A reader that stalls still holds the last few portions that it took, so each is a small part of the limit. */
const portionsInLimit = 16

export interface Watch {
  /** Only this session's events. */
  readonly sessionID?: string | undefined
  /** Only the events of this tenant's sessions. */
  readonly tenant?: string | undefined
  /** Only those of the sessions that this user of the tenant has. The stream ends when they lose one that it covers. */
  readonly user?: string | undefined
}

export interface EventOptions extends Watch {
  /** The `cursor` of the last event heard. What followed it is replayed first. */
  readonly after?: string | undefined
}

export class Subscriber {
  readonly watch: Watch
  /** How many bytes it is handed at once, give or take a commit. */
  readonly portion: number
  private readonly limit: number
  private readonly ready = Latch.makeUnsafe()
  private unread: Array<Offer> = []
  private ended = false
  private size = 0
  private largest = 0
  private cutoff: Cutoff | undefined

  constructor(watch: Watch, limit: number) {
    this.watch = watch
    this.limit = limit
    this.portion = Math.ceil(limit / portionsInLimit)
  }

  offer(events: ReadonlyArray<Event>, size: number): void {
    if (this.cutoff || this.ended || events.length === 0) return
    this.size += size
    this.largest = Math.max(this.largest, size)
    // One very large commit is no sign of a slow reader, so the largest is not counted.
    if (this.size - this.largest > this.limit) {
      return this.cut(new SubscriberLagged({ message: "The subscriber fell behind. Resume from its last cursor." }))
    }
    this.unread.push({ events, size })
    this.ready.openUnsafe()
  }

  /** What is unread is still handed over. */
  end(): void {
    this.ended = true
    this.ready.openUnsafe()
  }

  cut(reason: Cutoff): void {
    this.cutoff ??= reason
    this.unread = []
    this.ready.openUnsafe()
  }

  readonly take: Effect.Effect<Arr.NonEmptyReadonlyArray<Event>, Cutoff | Cause.Done> = Effect.suspend(
    (): Subscriber["take"] => {
      if (this.cutoff) return Effect.fail(this.cutoff)
      const events = this.nextPortion()
      if (!Arr.isArrayNonEmpty(events)) {
        if (this.ended) return Cause.done()
        this.ready.closeUnsafe()
        // The yield keeps a reader's work out of the publisher's turn, and lets events that arrive together leave together.
        return Effect.andThen(this.ready.await, Effect.andThen(Effect.yieldNow, this.take))
      }
      return Effect.succeed(events)
    },
  )

  private nextPortion(): Array<Event> {
    let [count, taken] = [0, 0]
    for (const { size } of this.unread) {
      count++
      taken += size
      if (taken >= this.portion) break
    }
    const offers = this.unread.splice(0, count)
    this.size -= taken
    this.largest = this.unread.reduce((largest, { size }) => Math.max(largest, size), 0)
    return offers.flatMap(({ events }) => events)
  }
}
