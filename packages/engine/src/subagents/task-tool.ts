/**
 * The `task` tool. It is safe to repeat: the child and its prompt are named in the parent's journal before either
 * exists, so a call that runs again after a crash finds them.
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { accept } from "../machine/accept.js"
import { type Delegation, isUnsettled, type SessionState } from "../machine/state.js"
import type { Agent } from "../ports/agents.js"
import { Tool, type ToolContext, ToolError } from "../ports/tool.js"
import { Job, whileStorageIsAway } from "../runtime/job.js"
import type { LiveSession } from "../runtime/live-session.js"
import type { Services } from "../runtime/services.js"
import { commitAsOwner } from "../runtime/takeover.js"
import { describeTask, readOutcome } from "./outcome.js"

const described = (description: string) => Schema.String.annotate({ description })

const TaskInput = Schema.Struct({
  description: described("The task in a few words."),
  prompt: described("The whole task. The subagent sees nothing else of this conversation.").check(
    Schema.isPattern(/\S/),
  ),
  subagent_type: described("Which agent to use."),
  task_id: Schema.optionalKey(Schema.NullOr(described("The id of an earlier task, to carry on with its history."))),
  background: Schema.optionalKey(
    Schema.NullOr(Schema.Boolean.annotate({ description: "Return at once. Its report arrives as a later message." })),
  ),
})
type TaskInput = typeof TaskInput.Type

/** Only the caller's own child is resumed. Any other id, however it came about, starts a new one. */
const chooseChild = ({ journal, host }: Services, parentID: string, taskID: string | null | undefined) =>
  (taskID && /^[\w-]{1,128}$/.test(taskID) ? journal.head(taskID) : Effect.undefined).pipe(
    Effect.catchTag("SessionDamaged", () => Effect.undefined),
    Effect.map((head) => (head?.info.parentID === parentID ? head.info.id : host.nextID("ses"))),
    whileStorageIsAway,
  )

const delegate = Effect.fnUntraced(function* (
  services: Services,
  parent: LiveSession,
  input: TaskInput,
  partID: string,
) {
  const recorded = ({ delegations }: SessionState) => delegations.find((delegation) => delegation.partID === partID)
  if (!recorded(parent.state)) {
    const sessionID = yield* chooseChild(services, parent.id, input.task_id)
    // Stopping an earlier task of this child must not stop this one.
    yield* parent.until(
      ({ delegations }) => delegations.every((d) => d.sessionID !== sessionID || !d.cancelled) || undefined,
    )
    yield* Job.ofCall(parent, partID).commit((draft) => {
      if (recorded(draft.state)) return
      const [inputID, background] = [draft.host.nextID("msg"), input.background === true]
      draft.emit({ _tag: "Delegated", partID, sessionID, inputID, background })
      const metadata = { sessionId: sessionID, parentSessionId: parent.id, background }
      draft.emit({ _tag: "ToolNoted", id: partID, title: input.description, metadata })
    })
  }
  return yield* parent.until(recorded)
})

const startChild = (
  services: Services,
  parent: SessionState,
  { sessionID, inputID }: Delegation,
  input: TaskInput,
  agent: Agent,
) =>
  services.registry.hold(sessionID, (child) =>
    child.exclusive(
      Effect.gen(function* () {
        const prompted = yield* services.journal.findInput(inputID)
        const model = agent.model ?? parent.run?.step?.model ?? services.models.default
        // With nothing to add, this still takes over a child whose owner is gone.
        const committed = commitAsOwner(services, child, (draft) => {
          if (prompted || (draft.state.seq > 0 && !draft.state.exists)) return undefined
          if (!draft.state.exists) {
            const { id: parentID, directory } = parent.info
            const title = `${input.description} (@${agent.name})`
            draft.emit({ _tag: "Created", title, directory, parentID, ancestors: [...parent.ancestors, parentID] })
          }
          const parts = [{ type: "text", text: input.prompt }] as const
          const tools = parent.run?.turn?.input.tools
          return accept(
            draft,
            { id: inputID, parts, agent: agent.name, model, tools, delivery: "steer", delegated: true },
            false,
          )
        })
        const accepted = yield* prompted
          ? Effect.catchTag(committed, "OwnedElsewhere", () => Effect.undefined)
          : committed
        if (accepted) yield* Effect.fromResult(accepted)
      }),
    ),
  )

const awaitChild = ({ registry, journal }: Services, delegation: Delegation) =>
  registry
    .hold(delegation.sessionID, (child) =>
      Effect.andThen(
        child.exclusive<void, never>(Effect.void),
        child.until((state) => !isUnsettled(state, delegation.inputID) || undefined),
      ),
    )
    .pipe(Effect.andThen(readOutcome(journal, delegation)), whileStorageIsAway)

const runTask = Effect.fnUntraced(function* (
  services: Services,
  parent: LiveSession,
  input: TaskInput,
  context: ToolContext,
  agent: Agent,
) {
  const { subagentDepth } = services.host.limits
  if (parent.state.ancestors.length >= subagentDepth) {
    return yield* new ToolError({ message: `Subagents go at most ${subagentDepth} deep. Do this task yourself.` })
  }
  const delegation = yield* delegate(services, parent, input, context.id)
  const running = { state: "running", text: "It runs in the background. Its report will come as a message." } as const
  const outcome = yield* whileStorageIsAway(startChild(services, parent.state, delegation, input, agent)).pipe(
    Effect.andThen(delegation.background ? Effect.succeed(running) : awaitChild(services, delegation)),
    Effect.catch(({ message }) => Effect.succeed({ state: "failed", text: message } as const)),
  )
  const output = describeTask(delegation.sessionID, outcome)
  return outcome.state === "failed" || outcome.state === "stopped" ? yield* new ToolError({ message: output }) : output
})

/** Undefined when there is no agent to delegate to. */
export const makeTaskTool = (agents: ReadonlyArray<Agent>, services: () => Services): Tool | undefined => {
  const subagents = agents.filter(({ mode }) => mode === "subagent" || mode === "all")
  if (subagents.length === 0) return undefined
  const menu = subagents.map(({ name, description = "" }) => `- ${name}: ${description}`).join("\n")
  return Tool.make({
    name: "task",
    description: `Gives a task to a subagent in a session of its own, and returns its last message. The agents:\n${menu}`,
    input: TaskInput,
    repeatable: true,
    parallel: true,
    access: ({ subagent_type }) => Effect.succeed([{ permission: "task", patterns: [subagent_type] }]),
    run: (input, context) => {
      const agent = subagents.find(({ name }) => name === input.subagent_type)
      if (!agent) return new ToolError({ message: `There is no subagent ${input.subagent_type}. The agents:\n${menu}` })
      return services().registry.hold(context.sessionID, (parent) => runTask(services(), parent, input, context, agent))
    },
  })
}
