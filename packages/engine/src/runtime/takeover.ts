/** Getting the right to change a run: it is this engine's, there is none, or its owner is gone. */
import * as Effect from "effect/Effect"
import { OwnedElsewhere } from "keelson/protocol"
import { claim } from "../machine/claim.js"
import type { Draft } from "../machine/draft.js"
import type { Call } from "../machine/state.js"
import type { LiveSession } from "./live-session.js"
import type { Services } from "./services.js"

/** Leftover processes are ended before the commit, so that a crash in between only ends them again. */
const prepareClaim = Effect.fnUntraced(function* (services: Services, session: LiveSession, lastSeen?: number) {
  const { recovery } = services
  const { run, info } = session.state
  const running = run?.step?.calls.filter(({ status }) => status === "running") ?? []
  const tools = running.length > 0 ? yield* services.tools : []
  const toolOf = (call: Call) => tools.find(({ name }) => name === call.tool)
  for (const call of running) {
    const reaping = toolOf(call)?.reap?.({ sessionID: session.id, id: call.id, directory: info.directory })
    if (reaping) yield* Effect.ignoreCause(reaping)
  }
  const mayRepeat = (call: Call) => {
    const tool = toolOf(call)
    return tool !== undefined && recovery.mayRepeat(tool)
  }
  return (draft: Draft) => claim(draft, { judge: (orphan) => recovery.judge(orphan), mayRepeat, lastSeen })
})

/** Commits a decision, after claiming the run in the same commit if its owner is gone. Use it inside `exclusive`. */
export const commitAsOwner = Effect.fnUntraced(function* <A>(
  services: Services,
  session: LiveSession,
  decide: (draft: Draft) => A,
) {
  const { run } = session.state
  if (!run || session.owned) return yield* session.commit(decide)
  const standing = yield* services.runState.standing(session.id, run.owner)
  if (standing._tag === "Elsewhere") {
    return yield* new OwnedElsewhere({ message: `Session ${session.id} is running in ${standing.owner}.` })
  }
  const takeOver = yield* prepareClaim(services, session, standing._tag === "Gone" ? standing.lastSeen : undefined)
  return yield* session.commit((draft) => {
    takeOver(draft)
    return decide(draft)
  })
})

export const command = <A>(services: Services, sessionID: string, decide: (draft: Draft) => A) =>
  services.registry.exclusive(sessionID, (session) => commitAsOwner(services, session, decide))

export const recover = (services: Services, sessionID: string) =>
  command(services, sessionID, (draft) => draft.events.length > 0).pipe(
    Effect.catchTag("OwnedElsewhere", () => Effect.succeed(false)),
  )
