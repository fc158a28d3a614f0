/** What a step sends to its model. */
import * as Effect from "effect/Effect"
import { type Failure, formatModelRef, type Message } from "keelson/protocol"
import { countFailures } from "../machine/attempts.js"
import { mendsInForce, openTodos, rootOf, type Run, type SessionState, type Step } from "../machine/state.js"
import { type Model, type ModelRequest, sameModel } from "../ports/models.js"
import type { Tool } from "../ports/tool.js"
import { fitHistory } from "../request/history.js"
import { alternateRoles } from "../request/roles.js"
import { fitTools } from "../request/tool-definitions.js"
import { fewerToolsAdvice } from "../retry/rules.js"
import { authorityOf } from "./authority.js"
import { noLongerConfigured } from "./failures.js"
import type { LiveSession } from "./live-session.js"
import type { Services } from "./services.js"
import { allowedBy } from "./toolbox.js"

export interface Built {
  readonly request: ModelRequest
  readonly tools: ReadonlyArray<Tool>
  /** The messages that the request was rendered from. */
  readonly history: ReadonlyArray<Message>
}

export const mendsFor = (state: SessionState, model: Model) =>
  mendsInForce(state).flatMap((entry) => (sameModel(entry.model, model) ? [entry.mend] : []))

const historyFor = ({ state, transcript }: LiveSession, run: Run, model: Model): ReadonlyArray<Message> => {
  const messages = transcript.aboveOpenStep()
  const first = messages[0]?.info
  const kept = first?.role === "assistant" ? (first.kept ?? []) : []
  const unbound = [...kept, ...transcript.remindedBefore(run.reminders[0]?.stepID)]
  return fitHistory(messages, { accepts: model.accepts, mends: mendsFor(state, model), unbound })
}

/** What stays word for word after the last reply is left out: it comes after the summary. */
const summaryRequest = (
  { host }: Services,
  session: LiveSession,
  run: Run,
  kept: ReadonlyArray<string>,
  model: Model,
) => {
  const { objectives } = session.state
  const above = historyFor(session, run, model)
  const lastReply = above.findLastIndex(
    ({ info, parts }) => info.role === "assistant" && !info.summary && parts.length > 0,
  )
  const older = above.filter(({ info }, index) => index < lastReply || !kept.includes(info.id))
  const summary = host.compactor.request({
    messages: host.control.render({ messages: older, reminder: undefined, retiredBelow: objectives.retiredBelow }),
    openTodos: openTodos(objectives.todos),
    limit: model.limit,
    overflows: countFailures(run, "ContextOverflow"),
    incomplete: countFailures(run, "IncompleteReply"),
  })
  return { request: { sessionID: session.id, ...summary, tools: [] }, tools: [], history: [] }
}

const tooManyTools = (model: Model, count: number): Failure => ({
  _tag: "InvalidRequest",
  stage: "request",
  rule: "too-many-tools",
  message: `This session has ${count} tools, and ${formatModelRef(model)} takes ${model.accepts?.tools} at most.`,
  advice: fewerToolsAdvice,
})

export const buildRequest = Effect.fnUntraced(function* (
  services: Services,
  session: LiveSession,
  run: Run,
  step: Step,
  model: Model,
): Effect.fn.Return<Built, Failure> {
  if (step.kept) return summaryRequest(services, session, run, step.kept, model)
  const { host, permissions, registry } = services
  const { state } = session
  const agent = host.agents.find(({ name }) => name === step.agent)
  if (!agent) return yield* Effect.fail(noLongerConfigured(`The agent ${step.agent}`))
  const { directory } = state.info
  const authority = yield* authorityOf(registry, host.agents, state)
  const tools = allowedBy(run.turn?.input.tools, yield* services.tools(state)).filter((tool) =>
    permissions.possible(tool.permission ?? tool.name, authority),
  )
  const mends = mendsFor(state, model)
  const definitions = fitTools(tools, mends)
  if (definitions.length > (model.accepts?.tools ?? Infinity))
    return yield* Effect.fail(tooManyTools(model, definitions.length))
  const system = [
    agent.prompt,
    directory && `The working directory is ${directory}`,
    yield* services.agents.instructions(directory),
    services.toolInstructions &&
      (yield* services.toolInstructions(
        definitions.map(({ name }) => name),
        rootOf(state),
      )),
    run.turn?.input.system,
  ]
  const history = historyFor(session, run, model)
  const messages = host.control.render({
    messages: history,
    reminder: step.reminder,
    earlierReminders: run.reminders,
    retiredBelow: state.objectives.retiredBelow,
  })
  const strictRoles = model.accepts?.strictRoles || mends.some(({ _tag }) => _tag === "AlternateRoles") || undefined
  const request: ModelRequest = {
    sessionID: session.id,
    system: system.filter(Boolean).join("\n\n"),
    messages: strictRoles ? alternateRoles(messages) : messages,
    strictRoles,
    tools: definitions,
    toolChoice: step.last ? "none" : undefined,
    temperature: agent.temperature,
    topP: agent.topP,
  }
  return { request, tools, history }
})
