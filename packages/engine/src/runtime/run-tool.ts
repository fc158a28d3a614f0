/** One tool call: arguments, permission, the commit that says it started, the call, and its one result. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { finishCall, startCall, writeTodos } from "../machine/calls.js"
import type { Call } from "../machine/state.js"
import { type CallSite, type ToolContext, ToolError } from "../ports/tool.js"
import { readArguments } from "../request/arguments.js"
import { askPerson, authorize, judge } from "./authorize.js"
import { describeDefect, type Job } from "./job.js"
import { completed, errored, shown, storable } from "./results.js"
import type { Services } from "./services.js"
import { allowedBy } from "./toolbox.js"

const contextFor = (services: Services, job: Job, site: CallSite): ToolContext => {
  let questionsAsked = 0
  return {
    ...site,
    earlier: Effect.sync(() => job.session.transcript.completedCalls()),
    note: ({ title, metadata }) =>
      job.commit((draft) => {
        const noted = { title: title && shown(services, title), metadata: storable(services, metadata) }
        draft.emit({ _tag: "ToolNoted", id: site.id, ...noted })
      }),
    writeTodos: (todos) => job.commit((draft) => writeTodos(draft, todos)),
    judge: (all) => judge(services, job, all),
    ask: (questions) =>
      Effect.suspend(() =>
        askPerson(job, site.id, `question/${questionsAsked++}`, { _tag: "Question", questions }),
      ).pipe(
        Effect.flatMap((answer) => (answer._tag === "Answered" ? Effect.succeed(answer.answers) : Effect.interrupt)),
      ),
  }
}

const perform = Effect.fnUntraced(function* (services: Services, job: Job, call: Call) {
  const { session } = job
  // A steer may have withheld more since the call was made.
  const tools = allowedBy(session.state.run?.turn?.input.tools, yield* services.tools(session.state))
  const tool = tools.find(({ name }) => name === call.tool)
  if (!tool) {
    const known = tools.map(({ name }) => name).join(", ")
    return yield* new ToolError({ message: `There is no tool named ${call.tool}. The tools are: ${known}.` })
  }
  const site = { sessionID: session.id, id: call.id, directory: session.state.info.directory }
  const prepared = yield* tool.prepare(readArguments(call.input, tool.parameters), site)
  // A command that was cancelled must be dead before the next one looks at the files.
  yield* services.supervisor.quiet(session)
  yield* authorize(services, job, call.id, yield* prepared.access)
  yield* job.commit((draft) => startCall(draft, call.id))
  return yield* prepared.run(contextFor(services, job, site))
})

const reasonFor = (cause: Cause.Cause<ToolError>): string => {
  const found = Cause.findError(cause)
  return Result.isSuccess(found) ? found.success.message : `The tool crashed: ${describeDefect(cause)}`
}

export const runTool = (services: Services, job: Job, call: Call): Effect.Effect<void> =>
  perform(services, job, call).pipe(
    Effect.map((result) => completed(services, result)),
    Effect.catchCause((cause) => Effect.succeed(errored(services, reasonFor(cause)))),
    Effect.flatMap((result) => job.commit((draft) => finishCall(draft, call.id, result))),
  )
