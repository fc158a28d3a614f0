/** One HTTP exchange, owned by a scope: its request, its timeouts and the text of its response. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ProviderFault } from "keelson/engine"
import { watchdogIn } from "#internal/engine"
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
/** A provider that streams flat out is read this much at a time, with other sessions' work in between. */
const sliceBytes = 64 * 1024

/** Encoding a large request and sending it each block for a while, so other sessions get real time in between. */
const largeBody = 4 * 1024 * 1024
const giveWay = Effect.promise(() => new Promise((resolve) => setTimeout(resolve, 40)))

/** It outlasts the scope by a moment and concerns only the socket, so it runs on real time. */
const drain = async (reader: ReadableStreamDefaultReader, controller: AbortController): Promise<void> => {
  const timer = setTimeout(() => controller.abort(), drainMillis)
  try {
    while (!(await reader.read()).done);
  } catch {
    // The socket is lost, and the next request opens another.
  } finally {
    clearTimeout(timer)
  }
}

export const connect = Effect.fnUntraced(function* (
  endpoint: Endpoint,
  body: string,
  scope: Scope.Scope,
): Effect.fn.Return<Connection, ProviderFault> {
  const { url, init, timeout, chunkTimeout } = endpoint
  if (body.length > largeBody) yield* giveWay
  const controller = new AbortController()
  const abort = () => controller.abort()
  let close = abort
  const watchdog = yield* watchdogIn(scope, {
    shortestMs: Math.min(timeout, chunkTimeout),
    onSilence: abort,
    onClose: () => close(),
  })

  /** An abort can surface as any error, so `onError` is told whether there was one. */
  const wait = <A, E>(limit: number, work: () => Promise<A>, onError: (error: unknown, timedOut: boolean) => E) =>
    Effect.callback<A, E>((resume) => {
      watchdog.expectWithin(limit)
      work().then(
        (value) => {
          // A slow consumer must not be taken for a silent provider.
          watchdog.expectWithin(Infinity)
          resume(Effect.succeed(value))
        },
        (error) => resume(Effect.fail(onError(error, controller.signal.aborted))),
      )
    })

  const response = yield* wait(
    timeout,
    () => fetch(url, { ...init, body, signal: controller.signal }),
    (error, timedOut) =>
      new ProviderFault({
        stage: "request",
        ...(timedOut
          ? { transport: "silence", detail: `No response in ${timeout} ms` }
          : connectionFacts(error, "unreachable")),
      }),
  )
  const reader = response.body?.getReader()
  const decoder = new TextDecoder()
  let unread: Uint8Array | undefined
  let sinceYield = 0
  const nextSlice = (): string | undefined => {
    const slice = unread?.subarray(0, sliceBytes)
    unread = unread && unread.length > sliceBytes ? unread.subarray(sliceBytes) : undefined
    sinceYield += slice?.length ?? 0
    return slice && decoder.decode(slice, { stream: true })
  }
  const readSlice = wait(
    chunkTimeout,
    async () => {
      unread ??= (await reader?.read())?.value
      return nextSlice()
    },
    (error, timedOut): Facts =>
      timedOut
        ? { transport: "silence", detail: `Nothing came for ${chunkTimeout} ms` }
        : connectionFacts(error, "reset"),
  )
  const read = Effect.suspend(() => {
    if (sinceYield < sliceBytes) return readSlice
    sinceYield = 0
    return Effect.andThen(Effect.yieldNow, readSlice)
  })
  return { response, read, keepAlive: () => void (close = () => void (reader && drain(reader, controller))) }
})
