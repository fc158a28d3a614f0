/** Agrees, among all the windows of one origin, on the one that shows a notice. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

/** What windows share. Pages served over plain HTTP from another machine have no Web Locks. */
export interface Shared {
  readonly locks?: Pick<LockManager, "request"> | undefined
  readonly storage: Pick<Storage, "getItem" | "setItem">
}

const memoryStorage = (): Shared["storage"] => {
  const items = new Map<string, string>()
  return { getItem: (key) => items.get(key) ?? null, setItem: (key, value) => void items.set(key, value) }
}

const detect = (): Shared => {
  if (typeof document === "undefined") return { storage: memoryStorage() }
  try {
    return { locks: navigator.locks, storage: localStorage }
  } catch {
    // The browser's settings forbid storage.
    return { locks: navigator.locks, storage: memoryStorage() }
  }
}

/** Outside a browser, the clients of one process count as its windows. */
export const Windows = Context.Reference<Shared>("keelson/Windows", { defaultValue: detect })

const ledgerKey = "keelson.notices"
const ledgerLength = 200
/** Long enough for one window's write to reach the others. */
const settleTime = "100 millis"

/** Whether the lock was free. It is held until the scope closes. */
const tryLock = Effect.fnUntraced(function* (locks: NonNullable<Shared["locks"]>, name: string) {
  const signal = yield* Effect.abortSignal
  const released = new Promise((resolve) => signal.addEventListener("abort", resolve))
  return yield* Effect.callback<boolean>((resume) => {
    const granted = (lock: Lock | null) => {
      resume(Effect.succeed(lock !== null))
      return lock && released
    }
    locks.request(name, { ifAvailable: true }, granted).catch(() => resume(Effect.succeed(true)))
  })
})

/** The ledger, of `notice claimant` lines, stops a window that hears a notice after its winner has closed. */
export const claim = Effect.fnUntraced(function* (noticeID: string): Effect.fn.Return<boolean, never, Scope.Scope> {
  const { locks, storage } = yield* Windows
  const ledger = () => storage.getItem(ledgerKey)?.split("\n") ?? []
  const winner = () => ledger().find((line) => line.startsWith(`${noticeID} `))
  const mine = `${noticeID} ${crypto.getRandomValues(new Uint32Array(2)).join("")}`

  if (locks && !(yield* tryLock(locks, `keelson.notice.${noticeID}`))) return false
  if (winner() !== undefined) return false
  // Full storage must not silence a notice.
  yield* Effect.ignore(
    Effect.try(() => storage.setItem(ledgerKey, [...ledger().slice(-ledgerLength), mine].join("\n"))),
  )
  if (locks) return true
  // Several windows may have written at once. The last write wins, and all of them read the same one.
  yield* Effect.sleep(settleTime)
  return (winner() ?? mine) === mine
})
