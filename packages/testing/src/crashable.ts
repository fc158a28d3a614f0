/** One engine's hold on a journal that outlives it. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Journal, Presence } from "keelson/engine"
import { StorageUnavailable } from "keelson/protocol"

/** Call `cutOff` before stopping the engine, so that no finalizer can tidy up. Every owner but `self` counts as dead. */
export const crashableStorage = (journal: Journal["Service"], self: string) => {
  const { snapshots } = journal
  let crashed = false
  const refusal = Effect.fail(new StorageUnavailable({ message: "The engine has crashed." }))
  const storage: Layer.Layer<Journal | Presence> = Layer.merge(
    Layer.succeed(Journal, {
      ...journal,
      append: (append) => Effect.suspend(() => (crashed ? refusal : journal.append(append))),
      remove: (tombstone) => Effect.suspend(() => (crashed ? refusal : journal.remove(tombstone))),
      snapshots: snapshots && {
        interval: snapshots.interval,
        load: (sessionID) => snapshots.load(sessionID),
        save: (snapshot) => Effect.suspend(() => (crashed ? refusal : snapshots.save(snapshot))),
      },
    }),
    Layer.succeed(Presence, { self, check: (owner) => Effect.succeed({ alive: owner === self }) }),
  )
  return { storage, cutOff: (): void => void (crashed = true) }
}
