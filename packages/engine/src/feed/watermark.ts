/** A number that only rises, and that callers can wait on. */
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"

export class Watermark {
  private level = 0
  private readonly rose = Latch.makeUnsafe()

  raise(level: number): void {
    this.level = Math.max(this.level, level)
    this.rose.openUnsafe()
  }

  reaches(level: number): Effect.Effect<void> {
    return Effect.suspend(() => {
      if (this.level >= level) return Effect.void
      this.rose.closeUnsafe()
      // The yield keeps a waiter's work out of the turn of whoever raised it.
      return Effect.andThen(this.rose.await, Effect.andThen(Effect.yieldNow, this.reaches(level)))
    })
  }
}
