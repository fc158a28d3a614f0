/** One subscriber's unread events. It is cut off rather than allowed to grow, and never makes a publisher wait. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { type Event, type Part, type StorageUnavailable, SubscriberLagged } from "keelson/protocol"

type Cutoff = SubscriberLagged | StorageUnavailable

const partSize = (part: Part): number => {
  if (part.type === "file") return part.url.length
  if (part.type === "tool") return JSON.stringify(part.state).length
  return part.type === "compaction" ? 0 : part.text.length
}

/** Near enough for a bound: a flat cost for each event, plus whatever can be large. */
export const sizeOf = (event: Event): number => {
  const flat = 256
  if (event.type === "message.part.delta") return flat + event.properties.delta.length
  if (event.type === "message.part.updated") return flat + partSize(event.properties.part)
  return event.type === "queue.updated" ? JSON.stringify(event.properties).length : flat
}

export interface Watch {
  /** Only this session's events. */
  readonly sessionID?: string | undefined
  /** Only the events of this tenant's sessions. */
  readonly tenant?: string | undefined
}

export class Subscriber {
  readonly watch: Watch
  private readonly limit: number
  private readonly ready = Latch.makeUnsafe()
  private unread: Array<Event> = []
  private size = 0
  private largest = 0
  private cutoff: Cutoff | undefined

  constructor(watch: Watch, limit: number) {
    this.watch = watch
    this.limit = limit
  }

  offer(events: ReadonlyArray<Event>, size: number): void {
    if (this.cutoff) return
    this.size += size
    this.largest = Math.max(this.largest, size)
    // One very large commit is no sign of a slow reader, so the largest is not counted.
    if (this.size - this.largest > this.limit) {
      return this.cut(new SubscriberLagged({ message: "The subscriber fell behind. Resume from its last cursor." }))
    }
    for (const event of events) this.unread.push(event)
    this.ready.openUnsafe()
  }

  cut(reason: Cutoff): void {
    this.cutoff ??= reason
    this.unread = []
    this.ready.openUnsafe()
  }

  readonly take: Effect.Effect<Arr.NonEmptyReadonlyArray<Event>, Cutoff> = Effect.suspend(() => {
    if (this.cutoff) return Effect.fail(this.cutoff)
    const events = this.unread
    if (!Arr.isArrayNonEmpty(events)) {
      this.ready.closeUnsafe()
      // The yield keeps a reader's work out of the publisher's turn, and lets events that arrive together leave together.
      return Effect.andThen(this.ready.await, Effect.andThen(Effect.yieldNow, this.take))
    }
    this.unread = []
    this.size = this.largest = 0
    return Effect.succeed(events)
  })
}
