/** Getting the right to change a run: it is this engine's, there is none, or its owner is gone. */
import * as Effect from "effect/Effect"
import { OwnedElsewhere, type StorageUnavailable } from "keelson/protocol"
import { claim } from "../machine/claim.js"
import type { Draft } from "../machine/draft.js"
import type { Call } from "../machine/state.js"
import type { LiveSession } from "./live-session.js"
import type { Services } from "./services.js"

/** An abort may take any run whose owner is gone, since it resumes nothing. */
type Purpose = "resume" | "abort"

const reapLimit = "10 seconds"

/** Leftover processes are ended before the commit, so that a crash in between only ends them again. */
const reapCalls = Effect.fnUntraced(function* (services: Services, session: LiveSession) {
  const { run, info } = session.state
  const step = run?.step
  // An outside agent's calls are its own, whatever their names.
  const running = step && !step.external ? step.calls.filter(({ status }) => status === "running") : []
  const tools = running.length > 0 ? yield* services.tools(session.state) : []
  const toolOf = (call: Call) => tools.find(({ name }) => name === call.tool)
  const site = (id: string) => ({ sessionID: session.id, id, directory: info.directory })
  const backend = step?.external && services.host.agents.find(({ name }) => name === step.agent)?.backend
  const reapings = [
    step && backend?.reap?.(site(step.id)),
    ...running.map((call) => toolOf(call)?.reap?.(site(call.id))),
  ]
  for (const reaping of reapings) if (reaping) yield* reaping.pipe(Effect.timeout(reapLimit), Effect.ignoreCause)
  return toolOf
})

/** Read from the heads, since locking a child while its parent is locked could deadlock. */
const waitsBelow = (services: Services, parentID: string): Effect.Effect<boolean, StorageUnavailable> =>
  Effect.gen(function* () {
    for (const { info, status } of yield* services.journal.list({ parentID, active: true })) {
      if (status.type === "busy" ? status.waiting : status.type === "retry" && status.parked) return true
      if (yield* waitsBelow(services, info.id)) return true
    }
    return false
  })

/** Commits a decision, after claiming the run in the same commit if its owner is gone. Use it inside `exclusive`. */
export const commitAsOwner = Effect.fnUntraced(function* <A>(
  services: Services,
  session: LiveSession,
  decide: (draft: Draft) => A,
  purpose: Purpose = "resume",
) {
  const { runState, recovery, host } = services
  const { run, info } = session.state
  if (!run || session.owned) return yield* session.commit(decide)
  const standing = yield* runState.standing(session.id, run.owner)
  if (standing._tag === "Peer") return yield* session.commit(decide)
  if (standing._tag === "Elsewhere") {
    return yield* new OwnedElsewhere({ message: `Session ${session.id} is running in ${standing.owner}.` })
  }
  if (
    purpose === "resume" &&
    !recovery.serves(host.workspace, { directory: info.directory, workspace: run.workspace })
  ) {
    const where = run.workspace ?? info.directory ?? "another workspace"
    const message = `Session ${session.id} has an unfinished run that belongs to ${where}. Resume it there, or abort it.`
    return yield* new OwnedElsewhere({ message })
  }
  const toolOf = yield* reapCalls(services, session)
  const childWaits =
    session.state.delegations.some(({ detached }) => !detached) && (yield* waitsBelow(services, session.id))
  return yield* session.commit((draft) => {
    claim(draft, {
      childWaits,
      lastSeen: standing._tag === "Gone" ? standing.lastSeen : undefined,
      judge: purpose === "abort" ? undefined : (orphan) => recovery.judge(orphan),
      mayRepeat: (call) => {
        const tool = toolOf(call)
        return tool !== undefined && recovery.mayRepeat(tool)
      },
    })
    return decide(draft)
  })
})

export const command = <A>(services: Services, sessionID: string, decide: (draft: Draft) => A, purpose?: Purpose) =>
  services.registry.exclusive(sessionID, (session) => commitAsOwner(services, session, decide, purpose))

export const recover = (services: Services, sessionID: string) =>
  command(services, sessionID, (draft) => draft.events.length > 0).pipe(
    Effect.catchTag("OwnedElsewhere", () => Effect.succeed(false)),
  )
