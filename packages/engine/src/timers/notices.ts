/** Gives each notice to the host's `onNotice` at least once: it stays owed in the journal until the hook has returned. */
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import { constFalse, constVoid } from "effect/Function"
import * as Schedule from "effect/Schedule"
import { contextOfHook } from "../domain/hooks.js"
import { makeHookRunner } from "../execution/hooks.js"
import { DecisionEnv } from "../machine/env.js"
import { HostHooks } from "../ports/host-hooks.js"
import { Journal } from "../ports/journal.js"
import { inNoContext } from "../run-state/async-context.js"
import { Runs } from "../run-state/runs.js"
import { SessionStore } from "../store/session-store.js"
import { readReply } from "./replies.js"

const untilHeard = Schedule.min([Schedule.exponential("1 second"), Schedule.spaced("1 minute")])

/** `start` starts on a session's owed notices, unless that is under way. */
export const makeNoticeDelivery = Effect.gen(function* () {
  const { onNotice, onReply } = yield* HostHooks
  if (!onNotice && !onReply) return { start: constVoid, isUnderWay: constFalse }
  const { secrets, role } = yield* DecisionEnv
  const journal = yield* Journal
  const store = yield* SessionStore
  const { started } = yield* Runs
  const hooks = yield* makeHookRunner
  const deliveries = yield* FiberMap.make<string>()
  const fork = yield* FiberMap.runtime(deliveries)<never>()

  /** Gives whether there was one. A deleted session owes none. */
  const deliverOldest = Effect.fnUntraced(function* (sessionID: string) {
    const state = yield* store.read(sessionID)
    // Without its hook one stays owed, for an engine that has it, and does not hold up those of the other hook.
    const owed = state.owedNotices.find(({ kind }) => (kind === "reply" ? onReply : onNotice))
    if (!owed) return false
    const { user, ...notice } = owed
    const context = { ...contextOfHook(state), user }
    if (notice.kind === "reply") {
      if (!onReply) return false
      const reply = yield* readReply(journal, sessionID, notice)
      yield* hooks.call("onReply", () => onReply(reply, context))
    } else {
      if (!onNotice) return false
      yield* hooks.call("onNotice", () => onNotice(notice, context))
    }
    yield* store.transact(sessionID, (session) =>
      session.commit((draft) => draft.emit({ _tag: "NoticeDelivered", id: notice.id })),
    )
    return true
  })

  const deliverAll = (sessionID: string) =>
    deliverOldest(sessionID).pipe(
      Effect.catchTag("SessionNotFound", () => Effect.succeed(false)),
      Effect.tapError(({ message }) =>
        Effect.logWarning(secrets.screen(`A notice of ${sessionID} will be sent again. ${message}`)),
      ),
      Effect.retry(untilHeard),
      Effect.repeat({ while: (delivered) => delivered }),
      Effect.ignore,
    )

  const start = (sessionID: string): void =>
    void inNoContext(() => fork(sessionID, Effect.andThen(started, deliverAll(sessionID)), { onlyIfMissing: true }))
  if (role !== "web")
    store.listen({ changed: ({ id, state }, here) => here && state.owedNotices.length > 0 && start(id) })
  return { start, isUnderWay: (sessionID: string) => FiberMap.hasUnsafe(deliveries, sessionID) }
})
