/** Decides which notices are worth a person's attention now. */
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import * as FiberSet from "effect/FiberSet"
import type * as P from "keelson/protocol"
import { Listeners } from "./listeners.js"
import { claim } from "./windows.js"

/** A session that is busy again within this time had not finished, to a person's mind. */
const idleHold = "750 millis"
/** Storage can reach another window later than a lock does, so the lock is kept a while. */
const claimHold = "10 seconds"

export const makeNotices = Effect.fnUntraced(function* (isWorthTelling: (notice: P.Notice) => boolean) {
  const listeners = new Listeners<P.Notice>()
  /** Sessions whose latest run failed. */
  const failed = new Set<string>()
  const run = yield* FiberSet.makeRuntime()
  const hold = yield* FiberMap.makeRuntime<never, string>()
  yield* Effect.addFinalizer(() => Effect.sync(() => listeners.clear()))

  const announce = Effect.fnUntraced(function* (notice: P.Notice) {
    // A window that would show nothing leaves the notice to the others.
    if (listeners.size === 0 || !isWorthTelling(notice) || !(yield* claim(notice.id))) return
    listeners.emit(notice)
    yield* Effect.sleep(claimHold)
  }, Effect.scoped)

  const noticed = (notice: P.Notice, replayed: boolean): void => {
    const { kind, sessionID } = notice
    if (kind === "failed") {
      failed.add(sessionID)
      hold(sessionID, Effect.void)
    }
    if (replayed) return
    const show = () => void run(announce(notice))
    if (kind !== "finished") show()
    else if (!failed.has(sessionID)) hold(sessionID, Effect.delay(Effect.sync(show), idleHold))
  }

  const forget = (sessionID: string): void => {
    failed.delete(sessionID)
    hold(sessionID, Effect.void)
  }

  return {
    listen: listeners.add,
    forget,
    resync: () => failed.clear(),
    heard: ({ type, properties }: P.Event, replayed: boolean): void => {
      if (type === "session.notice") noticed(properties.notice, replayed)
      else if (type === "session.status" && properties.status.type !== "idle") forget(properties.sessionID)
    },
  }
})
