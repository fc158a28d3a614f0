/** One HTTP exchange, owned by a scope: its request, its timeouts and the text of its response. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ProviderFault } from "keelson/engine"
import type { Endpoint } from "./endpoint.js"
import { connectionFacts, type Facts } from "./faults.js"

export interface Connection {
  readonly response: Response
  /** The body's next piece, or `undefined` at its end. */
  readonly read: Effect.Effect<string | undefined, Facts>
  /** Says that the reply is over, so that closing the scope keeps the socket for the next request. */
  keepAlive(): void
}

/** How long a server may take to end its response after the reply, before the socket is given up. */
const drainMillis = 1000

const send = (endpoint: Endpoint, body: string, signal: AbortSignal): Effect.Effect<Response, ProviderFault> => {
  // A followed redirect could take the key to another host. `timeout` turns off Bun's own limit on silence.
  const init = { method: "POST", headers: endpoint.headers, body, signal, redirect: "manual", timeout: false } as const
  const request = Effect.tryPromise({
    try: () => fetch(endpoint.url, init),
    catch: (error) => new ProviderFault({ stage: "request", ...connectionFacts(error, "unreachable") }),
  })
  return Effect.timeoutOrElse(request, {
    duration: endpoint.timeout,
    orElse: () =>
      Effect.fail(
        new ProviderFault({ stage: "request", transport: "silence", detail: `No response in ${endpoint.timeout} ms` }),
      ),
  })
}

/** Returns once one wait has lasted `limit`. It wakes once a `limit`, however many chunks arrive. */
const silence = Effect.fnUntraced(function* (limit: number, waited: () => number) {
  for (let left = limit; left > 0; left = limit - waited()) yield* Effect.sleep(left)
})

const drain = (read: Connection["read"], abort: Effect.Effect<void>) =>
  Effect.repeat(read, { until: (text) => text === undefined }).pipe(
    Effect.timeout(drainMillis),
    Effect.catch(() => abort),
    Effect.interruptible,
    Effect.forkDetach,
  )

export const connect = Effect.fnUntraced(function* (
  endpoint: Endpoint,
  body: string,
): Effect.fn.Return<Connection, ProviderFault, Scope.Scope> {
  const controller = new AbortController()
  const abort = Effect.sync(() => controller.abort())
  let close: Effect.Effect<unknown> = abort
  yield* Effect.addFinalizer(() => close)

  const response = yield* send(endpoint, body, controller.signal)
  const reader = response.body?.getReader()
  const decoder = new TextDecoder()
  const now = yield* Clock.clockWith((clock) => Effect.succeed(() => Number(clock.monotonicTimeNanosUnsafe()) / 1e6))
  // Unset between reads, so that a slow consumer is not taken for a silent provider.
  let waitingSince: number | undefined
  const waited = () => (waitingSince === undefined ? 0 : now() - waitingSince)
  yield* Effect.forkScoped(Effect.andThen(silence(endpoint.chunkTimeout, waited), abort), { startImmediately: true })

  const read = Effect.tryPromise({
    try: async () => {
      waitingSince = now()
      const chunk = await reader?.read()
      waitingSince = undefined
      return chunk?.value && decoder.decode(chunk.value, { stream: true })
    },
    // An abort can surface as any error, and only silence aborts a read that someone still waits for.
    catch: (error): Facts =>
      controller.signal.aborted
        ? { transport: "silence", detail: `Nothing came for ${endpoint.chunkTimeout} ms` }
        : connectionFacts(error, "reset"),
  })
  return { response, read, keepAlive: () => void (close = drain(read, abort)) }
})
