/** One turn of an outside agent. */
import * as Effect from "effect/Effect"
import type { Failure } from "keelson/protocol"
import { backendCallEnded, backendCallStarted, backendTurnEnded, findBackendCall } from "../machine/backend-turn.js"
import { writeTodos } from "../machine/calls.js"
import type { Draft } from "../machine/draft.js"
import type { Step } from "../machine/state.js"
import { failRun } from "../machine/steps.js"
import type { BackendCall, BackendTurn } from "../ports/backend.js"
import { authorize } from "./authorize.js"
import { noLongerConfigured, screenFailure } from "./failures.js"
import type { Job } from "./job.js"
import { completed, errored, shown, storable } from "./results.js"
import type { Services } from "./services.js"
import { hear } from "./streaming.js"

const turnOf = (services: Services, job: Job, step: Step): BackendTurn => {
  const { session } = job
  const { info, told, objectives } = session.state
  const untold = session.transcript.aboveOpenStep().filter((message) => step.untold.includes(message.info.id))
  const rendered = services.host.control.render({
    messages: untold,
    reminder: undefined,
    retiredBelow: objectives.retiredBelow,
  })
  const store = (decide: (draft: Draft) => void) => Effect.asVoid(job.tryCommit(decide))
  const fit = (call: BackendCall): BackendCall => ({
    ...call,
    input: storable(services, call.input),
    title: call.title && shown(services, call.title),
  })
  const callStarted = (call: BackendCall) => store((draft) => backendCallStarted(draft, fit(call)))
  return {
    sessionID: session.id,
    id: step.id,
    directory: info.directory,
    content: rendered.flatMap((message) => (message.role === "user" ? message.content : [])),
    resume: Object.hasOwn(told.sessions, step.agent) ? told.sessions[step.agent] : undefined,
    opened: (agentSessionID) =>
      store((draft) => {
        if (draft.state.told.sessions[step.agent] !== agentSessionID)
          draft.emit({ _tag: "BackendOpened", agentSessionID })
      }),
    sending: job.commit((draft) => draft.emit({ _tag: "PromptSent" })),
    say: (type, text) => hear(services, job, [{ type, text }]),
    callStarted,
    callEnded: (call, { output, isError, metadata }) => {
      const result = isError ? errored(services, output) : completed(services, { output, metadata })
      return store((draft) => backendCallEnded(draft, fit(call), result))
    },
    permit: (call, access) =>
      Effect.andThen(callStarted(call), () => {
        const partID = findBackendCall(session.state, call.callID)?.id
        return partID && job.isOwed ? Effect.isSuccess(authorize(services, job, partID, access)) : Effect.succeed(false)
      }),
    writeTodos: (todos) => store((draft) => writeTodos(draft, todos)),
  }
}

export const runBackend = (services: Services, job: Job): Effect.Effect<void> => {
  const step = job.session.state.run?.step
  if (!step) return Effect.void
  const backend = services.host.agents.find(({ name }) => name === step.agent)?.backend
  const fail = (failure: Failure) => job.commit((draft) => failRun(draft, screenFailure(services.secrets, failure)))
  if (!backend) return fail(noLongerConfigured(`The agent ${step.agent}`))
  // The turn that a redirect cancelled must be over before the agent's session is opened again.
  return services.supervisor.quiet(job.session).pipe(
    Effect.andThen(() => backend.turn(turnOf(services, job, step))),
    Effect.matchEffect({ onSuccess: (end) => job.commit((draft) => backendTurnEnded(draft, end)), onFailure: fail }),
  )
}
