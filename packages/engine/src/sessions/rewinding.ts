/** Rewind and its undoing. Both move a session to a point of the history that it had before it was rewound. */
import * as Effect from "effect/Effect"
import * as P from "keelson/protocol"
import { Secrets } from "../domain/secrets.js"
import { emptyState } from "../domain/state.js"
import { Toolbox } from "../execution/toolbox.js"
import { DecisionEnv } from "../machine/env.js"
import { replay } from "../machine/evolve.js"
import { rewind } from "../machine/rewind.js"
import { Journal } from "../ports/journal.js"
import { SessionStore } from "../store/session-store.js"
import type { Session } from "../store/session.js"
import { cutAt, cutBefore, readHistory } from "../transcript/history.js"
import type { RewindOptions, SessionsService } from "./sessions.js"
import { messagesIn, readSteps, reversed, withSteps } from "./undoing.js"
import { checkOptions } from "./validate.js"

export const makeRewinding = Effect.gen(function* () {
  const { secrets } = yield* DecisionEnv
  const journal = yield* Journal
  const store = yield* SessionStore
  const toolbox = yield* Toolbox

  const move = Effect.fnUntraced(function* (session: Session, before: string | undefined) {
    const { id, state } = session
    if (state.run) return yield* new P.SessionBusy({ message: `Session ${id} is busy. Rewind it when it is idle.` })
    if (before === state.info.revert?.messageID) return state.info
    if (Object.keys(state.backends.sessions).length > 0)
      return yield* new P.RewindRefused({ message: `An outside agent keeps its own history of session ${id}.` })

    const whole = yield* readHistory(journal, id, cutAt(state.rewoundIn ?? state.seq + 1))
    const cut = cutBefore(whole, before)
    if (!cut) return yield* new P.NotFound({ message: `Session ${id} has no message ${before?.slice(0, 200)}.` })
    const messages = messagesIn(state.info.directory, whole)
    const countBefore = (messageID: string | undefined) =>
      messageID === undefined ? messages.length : messages.findIndex(({ info }) => info.id === messageID)
    const [shown, wanted] = [countBefore(state.info.revert?.messageID), countBefore(before)]
    if (wanted < 0) return yield* new P.NotFound({ message: `Session ${id} has no message ${before}.` })
    const [removed, restored] = [messages.slice(wanted, shown), messages.slice(shown, wanted)]

    const past = (yield* readHistory(journal, id, cut)).reduce(replay, emptyState(id))
    const steps = yield* readSteps(journal, whole, [...removed, ...restored])
    const commit = session.commit((draft) => rewind(draft, { cut, before, past, removed, restored }))
    yield* withSteps(yield* toolbox.of(state), wanted < shown ? reversed(steps) : steps, commit).pipe(
      Effect.provideService(Secrets, secrets),
    )
    return session.state.info
  })

  return {
    rewind: Effect.fnUntraced(function* (sessionID: string, options: RewindOptions) {
      if (typeof options?.before !== "string")
        return yield* new P.InvalidInput({ message: "before: expected the id of a message." })
      yield* checkOptions(options, ["before"])
      return yield* store.transact(sessionID, (session) => move(session, options.before))
    }),
    unrewind: (sessionID) => store.transact(sessionID, (session) => move(session, undefined)),
  } satisfies Partial<SessionsService>
})
