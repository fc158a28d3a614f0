/** Holds the state, and tells listeners once for all the changes of one turn. */
import * as Effect from "effect/Effect"
import { Listeners } from "./listeners.js"
import type { ClientState } from "./state.js"

export class Store {
  readonly listeners = new Listeners<void>()
  private scheduled = false
  state: ClientState = {
    connection: { type: "connecting" },
    sessions: undefined,
    hasMoreSessions: false,
    statuses: new Map(),
    permissions: [],
    questions: [],
    approvals: [],
    calls: [],
    views: new Map(),
    submissions: new Map(),
  }

  set(changes: Partial<ClientState>): void {
    const state = { ...this.state, ...changes }
    if (isSame(state, this.state)) return
    this.state = state
    if (this.scheduled) return
    this.scheduled = true
    queueMicrotask(() => {
      this.scheduled = false
      this.listeners.emit()
    })
  }

  /** Waits for a change after which `find` gives a value. */
  until<A>(find: () => A | undefined): Effect.Effect<A> {
    return Effect.callback<A>((resume) => {
      const stop = this.listeners.add(() => {
        const found = find()
        if (found === undefined) return
        stop()
        resume(Effect.succeed(found))
      })
      return Effect.sync(stop)
    })
  }
}

/** Compares one level deep. */
export const isSame = (a: object, b: object): boolean =>
  Object.entries(a).every(([key, value]) => Reflect.get(b, key) === value)

/** A copy with `key` set, or removed if there is no value; the same map if that changes nothing. */
export const withEntry = <V>(map: ReadonlyMap<string, V>, key: string, value?: V): ReadonlyMap<string, V> => {
  if (map.get(key) === value) return map
  const copy = new Map(map)
  if (value === undefined) copy.delete(key)
  else copy.set(key, value)
  return copy
}
