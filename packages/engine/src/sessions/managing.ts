/** Creating and changing sessions, stopping runs, and editing the queue. */
import * as Effect from "effect/Effect"
import * as P from "keelson/protocol"
import { editQueued, withdraw } from "../machine/accept.js"
import type { Services } from "../runtime/services.js"
import { command, recover } from "../runtime/takeover.js"
import { abortTree } from "../subagents/family.js"
import { compact } from "./compacting.js"
import { remove } from "./removing.js"
import type { SessionsService } from "./sessions.js"
import { checkDirectory, checkModel, decoder, findAgent, partsOf } from "./validate.js"

const decodeNewSession = decoder(P.NewSession)
const decodeChanges = decoder(P.SessionChanges)
const decodePrompt = decoder(P.Prompt)

export const makeManaging = (services: Services) => {
  const { registry, host } = services
  return {
    create: Effect.fnUntraced(function* (given: P.NewSession = {}) {
      const options = yield* decodeNewSession(given)
      yield* checkDirectory(options.directory)
      if (options.agent !== undefined) yield* findAgent(services, options.agent)
      if (options.model) yield* checkModel(services, options.model)
      const parent = options.parentID === undefined ? undefined : yield* registry.state(options.parentID)
      const ancestors = parent && [...parent.ancestors, parent.info.id]
      const directory = options.directory ?? parent?.info.directory
      return yield* registry.hold(host.nextID("ses"), (session) =>
        session.optimistic(
          session.commit((draft) => {
            draft.emit({ _tag: "Created", ...options, directory, ancestors })
            return draft.state.info
          }),
        ),
      )
    }),

    // It changes nothing that a run depends on being unchanged, so any process may do it.
    update: Effect.fnUntraced(function* (sessionID: string, given: P.SessionChanges) {
      const changes = yield* decodeChanges(given)
      return yield* registry.exclusive(sessionID, (session) =>
        session.commit((draft) => {
          draft.emit({ _tag: "Updated", ...changes })
          return draft.state.info
        }),
      )
    }),

    remove: (sessionID) => remove(services, sessionID),
    abort: (sessionID, { keepQueue = false } = {}) => abortTree(services, sessionID, keepQueue),
    compact: (sessionID, { model } = {}) => compact(services, sessionID, model),

    editQueued: Effect.fnUntraced(function* (sessionID: string, messageID: string, given: P.Prompt) {
      const { text, parts: givenParts } = yield* decodePrompt(given)
      const parts = yield* partsOf(services, { text, parts: givenParts })
      return yield* Effect.fromResult(
        yield* command(services, sessionID, (draft) => editQueued(draft, messageID, parts)),
      )
    }),

    withdraw: (sessionID, messageID) =>
      command(services, sessionID, (draft) => withdraw(draft, messageID)).pipe(Effect.flatMap(Effect.fromResult)),

    recover: (sessionID) => recover(services, sessionID),
  } satisfies Partial<SessionsService>
}
