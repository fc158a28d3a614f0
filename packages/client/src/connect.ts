/** The client for code that does not use Effect: promises, and functions that undo. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as Scope from "effect/Scope"
import { type ClientError, type ClientOptions, Unreachable } from "./api.js"
import { makeCore } from "./client.js"

export type Client = ReturnType<typeof connect>

/** Returns at once, and connects in the background. */
export const connect = (options: ClientOptions) => {
  const scope = Scope.makeUnsafe()
  const { getSnapshot, holds, actions, sending, calls } = Effect.runSync(Scope.provide(makeCore(options), scope))
  const closing = Latch.makeUnsafe()
  const closed = Effect.andThen(closing.await, Effect.fail(new Unreachable({ message: "The client was closed" })))

  const promised =
    <Args extends ReadonlyArray<unknown>, A>(method: (...args: Args) => Effect.Effect<A, ClientError>) =>
    (...args: Args): Promise<A> =>
      Effect.runPromise(Effect.raceFirst(closed, method(...args)))

  return {
    getSnapshot,
    ...holds,
    ...actions,
    submit: (...args: Parameters<typeof sending.submit>) => Effect.runPromise(sending.submit(...args)),
    resend: (sessionID: string, messageID: string) => Effect.runPromise(sending.resend(sessionID, messageID)),
    loadEarlier: promised(calls.loadEarlier),
    loadMoreSessions: promised(calls.loadMoreSessions),
    create: promised(calls.create),
    rename: promised(calls.rename),
    remove: promised(calls.remove),
    fork: promised(calls.fork),
    compact: promised(calls.compact),
    abort: promised(calls.abort),
    editQueued: promised(calls.editQueued),
    withdraw: promised(calls.withdraw),
    timeline: promised(calls.timeline),
    replyPermission: promised(calls.replyPermission),
    replyQuestion: promised(calls.replyQuestion),
    rejectQuestion: promised(calls.rejectQuestion),
    decide: promised(calls.decide),
    submitResult: promised(calls.submitResult),
    schedule: promised(calls.schedule),
    catalog: promised(calls.catalog),
    close: (): Promise<void> => Effect.runPromise(Effect.andThen(closing.open, Scope.close(scope, Exit.void))),
  }
}
