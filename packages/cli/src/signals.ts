/** Signals as a value to wait for, so that each command decides what stopping means. */
import { constants } from "node:os"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"

const stopSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const
export type StopSignal = (typeof stopSignals)[number]

/** One Ctrl-C can arrive several times: from the terminal, and again from npm and the launcher. */
const echoMs = 1000

export const signalExitCode = (signal: StopSignal): number => 128 + constants.signals[signal]

/** Starts listening, and gives an effect that waits for the first signal. A later one ends the process at once. */
export const listenForStop = Effect.gen(function* () {
  const received = yield* Deferred.make<StopSignal>()
  let firstAt: number | undefined
  const listener = (signal: StopSignal) => {
    firstAt ??= performance.now()
    if (performance.now() - firstAt > echoMs) process.exit(signalExitCode(signal))
    Deferred.doneUnsafe(received, Effect.succeed(signal))
  }
  // The listeners stay until the process ends, or an echo could kill it just before its own exit.
  for (const signal of stopSignals) process.on(signal, () => listener(signal))
  return Deferred.await(received)
})
