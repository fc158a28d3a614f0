/** One tool call: arguments, permission, the commit that says it started, the call, and its one result. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Hash from "effect/Hash"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import type { Metadata } from "keelson/protocol"
import { clip, deeperThan } from "../json.js"
import { finishCall, startCall, writeTodos } from "../machine/calls.js"
import type { CallResult } from "../machine/events.js"
import { ask, type Asking } from "../machine/requests.js"
import { type Call, findCall } from "../machine/state.js"
import { type Access, type CallSite, type ToolContext, ToolError, type ToolResult } from "../ports/tool.js"
import { authorityOf } from "./authority.js"
import { describeDefect, type Job } from "./job.js"
import type { Services } from "./services.js"

/** Only consent returns. A refusal closes the call, and so interrupts this fiber. */
const askPerson = (job: Job, call: Call, key: string, asking: Asking) =>
  Effect.andThen(
    job.commit((draft) => ask(draft, call.id, key, asking)),
    job.session.until((state) => {
      const answer = findCall(state, call.id)?.answers[key]
      return answer?._tag === "Refused" ? undefined : answer
    }),
  )

/** Metadata is a tool's own making, so it is stored only as plain JSON with no secret in it. */
const storable = ({ secrets, host }: Services, metadata: Metadata): Metadata => {
  if (deeperThan(metadata, host.limits.jsonDepth)) return {}
  const hidden = (_key: string, value: unknown) => (typeof value === "string" ? secrets.hide(value) : value)
  const copy = Result.try((): unknown => JSON.parse(JSON.stringify(metadata, hidden)))
  return Result.isSuccess(copy) && Predicate.isObject(copy.success) ? copy.success : {}
}

const authorize = Effect.fnUntraced(function* (services: Services, job: Job, call: Call, all: ReadonlyArray<Access>) {
  const { permissions, registry, host } = services
  const authority = yield* authorityOf(registry, host.agents, job.session.state)
  const actions = all.map((access) => permissions.decide(access, authority))
  const denied = all[actions.indexOf("deny")]
  if (denied) {
    const what = `${denied.permission}: ${denied.patterns.join(", ")}`
    return yield* new ToolError({ message: `A permission rule denies this call (${what}).` })
  }
  for (const [index, { permission, patterns, always, unsure, metadata = {} }] of all.entries()) {
    if (actions[index] !== "ask") continue
    // A literal `*` must not become a wildcard, and what was not understood cannot be allowed for always.
    const literal = patterns.map((pattern) => pattern.replaceAll("*", "?"))
    const request = { permission, patterns, always: unsure ? [] : (always ?? literal) }
    const asking = { _tag: "Permission", ...request, metadata: storable(services, metadata) } as const
    // An answer holds only for what the person was shown, which may have changed by the time of a restart.
    yield* askPerson(
      job,
      call,
      JSON.stringify([permission, patterns, Hash.string(JSON.stringify(asking.metadata))]),
      asking,
    )
  }
})

const contextFor = (services: Services, job: Job, call: Call, site: CallSite): ToolContext => {
  let questionsAsked = 0
  return {
    ...site,
    note: ({ title, metadata }) =>
      job.commit((draft) => {
        const noted = { title: title && services.secrets.hide(title), metadata: storable(services, metadata) }
        draft.emit({ _tag: "ToolNoted", id: call.id, ...noted })
      }),
    writeTodos: (todos) => job.commit((draft) => writeTodos(draft, todos)),
    ask: (questions) =>
      Effect.suspend(() => askPerson(job, call, `question/${questionsAsked++}`, { _tag: "Question", questions })).pipe(
        Effect.map((answer) => (answer._tag === "Answered" ? answer.answers : [])),
      ),
  }
}

const perform = Effect.fnUntraced(function* (services: Services, job: Job, call: Call) {
  const { session } = job
  const tools = yield* services.tools
  const tool = tools.find(({ name }) => name === call.tool)
  if (!tool) {
    const known = tools.map(({ name }) => name).join(", ")
    return yield* new ToolError({ message: `There is no tool named ${call.tool}. The tools are: ${known}.` })
  }
  const site = { sessionID: session.id, id: call.id, directory: session.state.info.directory }
  const prepared = yield* tool.prepare(call.input, site)
  // A command that was cancelled must be dead before the next one looks at the files.
  yield* services.supervisor.quiet(session)
  yield* authorize(services, job, call, yield* prepared.access)
  yield* job.commit((draft) => startCall(draft, call.id))
  return yield* prepared.run(contextFor(services, job, call, site))
})

export const runTool = (services: Services, job: Job, call: Call): Effect.Effect<void> => {
  const shown = (text: string) => clip(services.secrets.hide(text), services.host.limits.toolOutputBytes)
  const completed = ({ output, title, metadata, attachments }: ToolResult): CallResult => {
    const { requestBytes } = services.host.limits
    if (attachments && attachments.reduce((size, { url }) => size + url.length, 0) > requestBytes) {
      return completed({
        output: `${output}\n[Its attachments were left out: they are over ${requestBytes} bytes.]`,
        title,
        metadata,
      })
    }
    return {
      _tag: "Completed",
      output: shown(output),
      title: title && shown(title),
      metadata: metadata && storable(services, metadata),
      attachments,
    }
  }
  const errored = (cause: Cause.Cause<ToolError>): CallResult => {
    const found = Cause.findError(cause)
    const error = Result.isSuccess(found) ? found.success.message : `The tool crashed: ${describeDefect(cause)}`
    return { _tag: "Errored", error: shown(error) }
  }
  return perform(services, job, call).pipe(
    Effect.map(completed),
    Effect.catchCause((cause) => Effect.succeed(errored(cause))),
    Effect.flatMap((result) => job.commit((draft) => finishCall(draft, call.id, result))),
  )
}
