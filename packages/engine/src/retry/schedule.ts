/** When to try a failed step again. It depends only on the failures fed to it, so replaying them restores the count. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { Failure, FailureTag } from "keelson/protocol"
import { endlessReply, longestPauseMs } from "./rules.js"

export interface ScheduleOptions {
  /** Calls to one model in a step, the first included. By default there are 8, and mended or compacted ones are extra. */
  readonly attempts?: number | undefined
  /** The first wait, which doubles each time. The default is 1 second. */
  readonly base?: Duration.Input | undefined
  /** The longest backoff. It never shortens a wait that the provider states. The default is 30 seconds. */
  readonly cap?: Duration.Input | undefined
}

export const usualAttempts = 8

/** How many failures of each tag one step may retry. */
const allowance: Record<FailureTag, number> = {
  RateLimited: Infinity,
  Overloaded: Infinity,
  ServerError: Infinity,
  StreamInterrupted: Infinity,
  NetworkError: Infinity,
  IncompleteReply: 2,
  UnknownFailure: 1,
  // The same request cannot fit a second time: the engine compacts instead.
  ContextOverflow: 0,
  QuotaExhausted: 0,
  AuthFailed: 0,
  InvalidRequest: 0,
  ContentFiltered: 0,
  LoopDetected: 0,
  StepLimitReached: 0,
  Interrupted: 0,
  InvalidOutput: 0,
  BudgetExceeded: 0,
  Halted: 0,
  HookFailed: 0,
}

/** Goes on, with no delay, while each tag is within its allowance and no stated wait is too long to sit out. */
const withinAllowance = Schedule.fromStep(
  Effect.sync(() => {
    const seen = new Map<FailureTag, number>()
    return (_now: number, { _tag }: Failure) =>
      Effect.sync((): [number, Duration.Duration] => {
        const count = (seen.get(_tag) ?? 0) + 1
        seen.set(_tag, count)
        return [count, Duration.zero]
      })
  }),
).pipe(
  Schedule.while(({ input, output }) => output <= allowance[input._tag] && (input.retryAfterMs ?? 0) <= longestPauseMs),
  // Another try could cost as much again.
  Schedule.while(({ input }) => input.rule !== endlessReply),
)

export const makeSchedule = (options: ScheduleOptions): Schedule.Schedule<unknown, Failure> => {
  const { attempts = usualAttempts, base = "1 second", cap = "30 seconds" } = options
  const longest = Duration.fromInputUnsafe(cap)
  // Capped before the jitter too, so that clients which have all reached the cap still spread out.
  const backoff = Schedule.min([Schedule.exponential(base), Schedule.spaced(longest)]).pipe(Schedule.jittered)
  return Schedule.max([backoff, withinAllowance]).pipe(
    Schedule.upTo({ times: attempts - 1 }),
    Schedule.modifyDelay(({ input, duration }) =>
      Effect.succeed(Duration.max(Duration.millis(input.retryAfterMs ?? 0), Duration.min(duration, longest))),
    ),
  )
}
