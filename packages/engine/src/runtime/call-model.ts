/** One attempt at a step's model call. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import { type Failure, formatModelRef } from "keelson/protocol"
import { attemptFailed, overflowsOf, replied } from "../machine/attempts.js"
import { openTodos, type Step } from "../machine/state.js"
import { type Model, ProviderFault } from "../ports/models.js"
import { authorityOf } from "./authority.js"
import { noLongerConfigured, screenFailure } from "./failures.js"
import { describeDefect, type Job } from "./job.js"
import type { LiveSession } from "./live-session.js"
import type { Services } from "./services.js"
import { hear } from "./streaming.js"
import { verdictOn } from "./verdict.js"

/** The inputs that no reply has followed yet are left out: they come after the summary, word for word. */
const buildSummaryRequest = ({ host }: Services, session: LiveSession, kept: ReadonlyArray<string>, model: Model) => {
  const { run, objectives } = session.state
  const above = session.transcript.aboveOpenStep()
  const lastReply = above.findLastIndex(
    ({ info, parts }) => info.role === "assistant" && !info.summary && parts.length > 0,
  )
  const older = above.filter(({ info }, index) => index < lastReply || !kept.includes(info.id))
  const messages = host.control.render({ messages: older, reminder: undefined, retiredBelow: objectives.retiredBelow })
  const history = {
    messages,
    openTodos: openTodos(objectives.todos),
    limit: model.limit,
    overflows: run ? overflowsOf(run) : 0,
  }
  return { sessionID: session.id, ...host.compactor.request(history), tools: [] }
}

const buildRequest = Effect.fnUntraced(function* (services: Services, session: LiveSession, step: Step) {
  const { host, permissions, registry } = services
  const { state } = session
  const agent = host.agents.find(({ name }) => name === step.agent)
  if (!agent) return yield* Effect.fail(noLongerConfigured(`The agent ${step.agent}`))
  const { directory } = state.info
  const authority = yield* authorityOf(registry, host.agents, state)
  const tools = (yield* services.tools(state)).filter((tool) =>
    permissions.possible(tool.permission ?? tool.name, authority),
  )
  const where = directory === undefined ? "" : `The working directory is ${directory}`
  const system = [agent.prompt, where, yield* services.agents.instructions(directory), state.run?.turn?.input.system]
  const view = { reminder: step.reminder, retiredBelow: state.objectives.retiredBelow }
  return {
    sessionID: session.id,
    system: system.filter(Boolean).join("\n\n"),
    messages: host.control.render({ messages: session.transcript.aboveOpenStep(), ...view }),
    tools,
    temperature: agent.temperature,
    topP: agent.topP,
  }
})

const streamReply = Effect.fnUntraced(function* (services: Services, job: Job, step: Step, model: Model) {
  const { session } = job
  const request = step.kept
    ? buildSummaryRequest(services, session, step.kept, model)
    : yield* buildRequest(services, session, step)
  const streamed = yield* Effect.result(
    Stream.runForEachArray(model.stream(request), (events) => hear(services, job, events)),
  )
  const reply = session.reply?.whole(request.tools, model.prices)
  if (reply) return reply
  const truncated = () => new ProviderFault({ stage: "stream", transport: "truncated" })
  return yield* Effect.fail(Result.isFailure(streamed) ? streamed.failure : truncated())
})

const failureOf = (services: Services, cause: Cause.Cause<ProviderFault | Failure>): Failure => {
  const { retryPolicy, secrets, clock } = services
  const found = Cause.findError(cause)
  if (Result.isFailure(found)) {
    const message = secrets.screen(describeDefect(cause))
    return { _tag: "UnknownFailure", stage: "request", message, undiagnosed: true }
  }
  const error = found.success
  if (error._tag === "ProviderFault") return retryPolicy.classify(error, clock.currentTimeMillisUnsafe())
  return screenFailure(secrets, error)
}

export const callModel = (services: Services, job: Job): Effect.Effect<void> => {
  const { session } = job
  const { run } = session.state
  if (!run?.step) return Effect.void
  const { step } = run
  const model = services.models.find(step.model)
  const attempt = model
    ? streamReply(services, job, step, model)
    : Effect.fail(noLongerConfigured(`The model ${formatModelRef(step.model)}`))
  return Effect.matchCauseEffect(attempt, {
    onSuccess: (reply) => job.commit((draft) => replied(draft, reply)),
    onFailure: (cause) => {
      const failure = failureOf(services, cause)
      const latest = { failure, model: step.model, at: services.clock.currentTimeMillisUnsafe() }
      return Effect.flatMap(verdictOn(services, run.failures, latest), (verdict) =>
        job.commit((draft) => attemptFailed(draft, failure, verdict)),
      )
    },
  })
}
