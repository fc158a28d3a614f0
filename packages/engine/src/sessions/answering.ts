/** Finding and answering what waits for a person. */
import * as Effect from "effect/Effect"
import type * as Result from "effect/Result"
import * as P from "keelson/protocol"
import { openRequests, type SessionState } from "../domain/state.js"
import type { Draft } from "../machine/draft.js"
import * as Requests from "../machine/requests.js"
import { Journal } from "../ports/journal.js"
import { Recoverer } from "../recovery/recoverer.js"
import { SessionStore } from "../store/session-store.js"
import type { SessionsService } from "./sessions.js"
import { decoder } from "./validate.js"
import { stateIfWaiting } from "./waiting.js"

const decodeAnswers = decoder(P.Answers)

export const makeAnswering = Effect.gen(function* () {
  const journal = yield* Journal
  const store = yield* SessionStore
  const { command } = yield* Recoverer

  const waitingSessions = Effect.gen(function* () {
    const heads = yield* journal.list({ active: true })
    const states = yield* Effect.forEach(heads, (head) => stateIfWaiting(store, head))
    return states.filter((state) => state !== undefined).toReversed()
  })

  const answer = Effect.fnUntraced(function* <E>(requestID: string, decide: (draft: Draft) => Result.Result<void, E>) {
    const states = yield* waitingSessions
    const asker = states.find((state) => openRequests(state).some(({ asked }) => asked.request.id === requestID))
    if (!asker) return yield* Requests.noSuchRequest(requestID)
    yield* Effect.fromResult(yield* command(asker.info.id, decide))
    return asker
  })

  /** "Always" given to a subagent holds for its whole family. If this is lost, a later one only asks again. */
  const grantAtRoot = (asker: SessionState, requestID: string) => {
    const request = Requests.pendingRequests([asker]).permissions.find(({ id }) => id === requestID)
    if (!request || request.rootID === asker.info.id) return Effect.void
    return Effect.ignore(command(request.rootID, (draft) => Requests.grant(draft, Requests.grantsOf(request))))
  }

  return {
    requests: (sessionID) =>
      Effect.map(waitingSessions, (states) =>
        Requests.pendingRequests(
          states.filter(({ info, ancestors }) => !sessionID || info.id === sessionID || ancestors.includes(sessionID)),
        ),
      ),
    replyPermission: (requestID, reply, message) => {
      // Anything but plain consent is a refusal, whatever a caller in plain JavaScript passes.
      const checked = reply === "once" || reply === "always" ? reply : "reject"
      return answer(requestID, (draft) => Requests.replyPermission(draft, requestID, checked, message)).pipe(
        Effect.flatMap((asker) => (checked === "always" ? grantAtRoot(asker, requestID) : Effect.void)),
      )
    },
    replyQuestion: (requestID, given) =>
      Effect.flatMap(decodeAnswers(given), (answers) =>
        answer(requestID, (draft) => Requests.replyQuestion(draft, requestID, answers)),
      ),
    rejectQuestion: (requestID) => answer(requestID, (draft) => Requests.rejectQuestion(draft, requestID)),
  } satisfies Partial<SessionsService>
})
