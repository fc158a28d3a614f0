/** Compaction on request. */
import * as Effect from "effect/Effect"
import { type Ending, type ModelRef, SessionBusy } from "keelson/protocol"
import { hasSomethingToSummarise, startCompaction } from "../machine/compaction.js"
import { beginStep } from "../machine/steps.js"
import type { Commit } from "../ports/journal.js"
import type { LiveSession } from "../runtime/live-session.js"
import type { Services } from "../runtime/services.js"
import { scan } from "../transcript/scan.js"
import { checkModel, findAgent, latestModel } from "./validate.js"

/** Gives the commit that began it, or undefined when there is nothing to summarise. */
const begin = Effect.fnUntraced(function* (services: Services, session: LiveSession, asked: ModelRef | undefined) {
  const { state } = session
  if (state.run)
    return yield* new SessionBusy({ message: `Session ${session.id} is busy. Compact it when it is idle.` })
  const agent = yield* findAgent(services, state.info.agent)
  const model = yield* checkModel(services, asked ?? latestModel(state.info) ?? agent.model ?? services.models.default)
  // An outside agent keeps its own history.
  if (agent.backend || !hasSomethingToSummarise(state)) return undefined
  return yield* session.commit((draft) => {
    draft.emit({ _tag: "RunStarted", owner: draft.host.owner, workspace: draft.host.workspace })
    startCompaction(draft, { reason: "request" }, agent.name, model)
    beginStep(draft)
    return draft.moment.seq
  })
})

const endingIn = ({ events }: Commit): Ending | undefined => {
  const stepEnded = events.find((event) => event._tag === "StepEnded")
  if (!stepEnded) return undefined
  if (!stepEnded.error) return { _tag: "Finished" }
  return events.find((event) => event._tag === "RunEnded")?.ending ?? { _tag: "Aborted" }
}

export const compact = (services: Services, sessionID: string, model: ModelRef | undefined) =>
  services.registry.hold(sessionID, (session) =>
    Effect.gen(function* () {
      const began = yield* services.registry.exclusive(sessionID, () => begin(services, session, model))
      if (began === undefined) return { _tag: "Finished" } satisfies Ending
      yield* session.until(({ run }) => run?.compaction === undefined || undefined)
      const last = (yield* scan(services.journal, sessionID, { after: began }, (commit) => !!endingIn(commit))).at(-1)
      return (last && endingIn(last)) ?? ({ _tag: "Aborted" } satisfies Ending)
    }),
  )
