/** Taking in a reply's deltas and publishing them. */
import * as Effect from "effect/Effect"
import type { ModelEvent } from "../ports/models.js"
import type { Job } from "./job.js"
import { ReplyBuffer } from "./reply-buffer.js"
import type { Services } from "./services.js"

/** Under the lock, no delta can slip in between an abort's look at the text and its commit. */
export const hear = (
  { host, clock, feed }: Services,
  job: Job,
  events: ReadonlyArray<ModelEvent>,
): Effect.Effect<void> => {
  const { session } = job
  return session.lock.withPermit(
    Effect.sync(() => {
      const { run, seq } = session.state
      if (!run?.step || !job.isOwed) return
      session.reply ??= new ReplyBuffer(session.id, run.step, host)
      const news = session.reply.add(events, clock.currentTimeMillisUnsafe())
      if (news.length > 0) feed.stream({ sessionID: session.id, seq, news })
    }),
  )
}
