/** One tool call: arguments, permission, the commit that says it started, the call, and its one result. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Call } from "../domain/state.js"
import { type CallSite, type ToolContext, ToolError } from "../domain/tool.js"
import { finishCall, startCall, writeTodos } from "../machine/calls.js"
import { DecisionEnv } from "../machine/env.js"
import { readArguments } from "../request/arguments.js"
import { askPerson, makeAuthorizer } from "./authorize.js"
import { describeDefect } from "./failures.js"
import { Job } from "./job.js"
import { completed, errored, plainJson } from "./results.js"
import { makeInSpan } from "./spans.js"
import { allowedBy, Toolbox } from "./toolbox.js"

const reasonFor = (cause: Cause.Cause<ToolError>): string => {
  const found = Cause.findError(cause)
  return Result.isSuccess(found) ? found.success.message : `The tool crashed: ${describeDefect(cause)}`
}

export const makeRunTool = Effect.gen(function* () {
  const toolbox = yield* Toolbox
  const { limits } = yield* DecisionEnv
  const { judge, authorize } = yield* makeAuthorizer
  const inSpan = yield* makeInSpan

  const contextFor = (job: Job, site: CallSite): ToolContext => {
    let questionsAsked = 0
    return {
      ...site,
      earlier: Effect.sync(() => job.session.transcript.completedCalls()),
      note: ({ title, metadata }) =>
        job.commit((draft) =>
          draft.emit({ _tag: "ToolNoted", id: site.id, title, metadata: plainJson(metadata, limits) }),
        ),
      writeTodos: (todos) => job.commit((draft) => writeTodos(draft, todos)),
      judge: (all) => judge(job, all),
      ask: (questions) =>
        Effect.flatMap(
          Effect.suspend(() => askPerson(job, site.id, { _tag: "Question", questions, ordinal: questionsAsked++ })),
          (answer) => (answer._tag === "Answered" ? Effect.succeed(answer.answers) : Effect.interrupt),
        ),
    }
  }

  const perform = Effect.fnUntraced(function* (job: Job, call: Call, quiet: Effect.Effect<void>) {
    const { id: sessionID, state } = job.session
    // A steer may have withheld more since the call was made.
    const tools = allowedBy(state.run?.turn?.input.tools, yield* toolbox.of(state))
    const tool = tools.find(({ name }) => name === call.tool)
    if (!tool) {
      const known = tools.map(({ name }) => name).join(", ")
      return yield* new ToolError({ message: `There is no tool named ${call.tool}. The tools are: ${known}.` })
    }
    const site = { sessionID, id: call.id, directory: state.info.directory }
    const prepared = yield* tool.prepare(readArguments(call.input, tool.parameters), site)
    // A command that was cancelled must be dead before the next one looks at the files.
    yield* quiet
    yield* authorize(job, call.id, yield* prepared.access)
    yield* job.commit((draft) => startCall(draft, call.id))
    const attributes = { "gen_ai.tool.name": tool.name, "keelson.part.id": call.id }
    return yield* inSpan(sessionID, ["execute_tool", tool.name], attributes, (annotate) =>
      Effect.tapCause(
        Effect.suspend(() => prepared.run(contextFor(job, site))),
        () => Effect.sync(() => annotate({ "error.type": "ToolError" })),
      ),
    )
  })

  return (job: Job, call: Call, quiet: Effect.Effect<void>): Effect.Effect<void> =>
    perform(job, call, quiet).pipe(
      Effect.map((result) => completed(result, limits)),
      Effect.catchCause((cause) => Effect.succeed(errored(reasonFor(cause)))),
      Effect.flatMap((result) => job.commit((draft) => finishCall(draft, call.id, result))),
    )
})
