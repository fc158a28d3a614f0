/** What is known of the commits that the feed has yet to publish, so that it reads only those that someone watches. */
import * as Effect from "effect/Effect"
import type { CommitHeader } from "../ports/journal.js"
import { Watermark } from "./watermark.js"

/** A header is sent with its commit, so one that is later than this has probably been lost. */
const longestDelay = "100 millis"

export class CommitHeaders {
  private readonly byPosition = new Map<number, CommitHeader>()
  private readonly heard = new Watermark()
  private readonly isWatched: (header: CommitHeader) => boolean

  constructor(isWatched: (header: CommitHeader) => boolean) {
    this.isWatched = isWatched
  }

  /** Gives the position that the feed must now reach. Its own engine's commits are handed to it by their writers. */
  hear(news: ReadonlyArray<CommitHeader | undefined>, published: number): number {
    for (const position of this.byPosition.keys()) {
      if (position > published) break
      this.byPosition.delete(position)
    }
    let target = 0
    for (const header of news) {
      if (header) this.byPosition.set(header.position, header)
      if (!header?.own) target = Math.max(target, header?.position ?? Infinity)
    }
    this.heard.raise(news.findLast((header) => header !== undefined)?.position ?? 0)
    return target
  }

  /** A journal need not send the headers of this engine's own commits. */
  passed(position: number): void {
    this.heard.raise(position)
  }

  /** Waits a moment for the headers up to a position that is known to exist. */
  arriveUpTo(position: number): Effect.Effect<void> {
    return Effect.asVoid(Effect.timeoutOption(this.heard.reaches(position), longestDelay))
  }

  unwatchedAt(position: number): CommitHeader | undefined {
    const header = this.byPosition.get(position)
    return header && !this.isWatched(header) ? header : undefined
  }

  /** How many commits to read after `position`: those up to the next that is known to be unwatched, and `most` at most. */
  toRead(position: number, most: number): number {
    let count = 1
    while (count < most && !this.unwatchedAt(position + count + 1)) count++
    return count
  }
}
