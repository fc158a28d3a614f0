/** One tool call: arguments, permission, the commit that says it started, the call, and its one result. */
import * as Cause from "effect/Cause"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as Result from "effect/Result"
import { Failure, FailureTag, Metadata } from "keelson/protocol"
import { CallResult } from "../domain/events/calls.js"
import { describeThrown, sameJson, toJson } from "../domain/json.js"
import { type Call, findCall, type SessionState, serving } from "../domain/state.js"
import {
  type Access,
  type CallSite,
  type PreparedCall,
  siteOf,
  Tool,
  type ToolContext,
  ToolError,
} from "../domain/tool.js"
import { defer } from "../machine/calls/approvals.js"
import { noteCall, nothingUndone, startCall, writeTodos } from "../machine/calls/calls.js"
import { Draft } from "../machine/draft.js"
import { DecisionEnv } from "../machine/env.js"
import { failWork } from "../machine/steps/end.js"
import { Journal } from "../ports/journal.js"
import { readArguments } from "../request/arguments.js"
import { askPerson, makeAuthorizer } from "./authorize.js"
import { type CallArguments, makeCallArguments, withDefaults } from "./call-arguments.js"
import { makeConclude } from "./conclude.js"
import { makeHeedAncestors } from "./heed-ancestors.js"
import { makeHookRunner } from "./hooks.js"
import { inTime } from "./in-time.js"
import { Job } from "./job.js"
import { noteStopped } from "./note-stopped.js"
import { completed, errored, plainJson } from "./results.js"
import { makeInSpan } from "./spans.js"
import { allowedBy, Toolbox } from "./toolbox.js"
import { makeRunWorkflow } from "./workflow/run-workflow.js"
import { Rosters } from "./rosters.js"

const mostAsking = 256

const hookTags: ReadonlyArray<FailureTag> = ["Halted", "HookFailed"]

const isToolError = (error: ToolError | Failure): error is ToolError => error._tag === "ToolError"

const crashed = "The tool crashed, and may have done part of its work. The cause is in the host's log."

const changedKind = "Outcome unknown: the tool has been replaced since this call began. It was not run again."

const notAsApproved =
  "Not run. Its arguments would no longer be those that were approved. Make the call again if it is still wanted."

/** What is known of a call's arguments by the time that it ends, however it ends. */
interface Known {
  input: Metadata
  conceal: CallArguments["conceal"]
  concealCredentials: CallArguments["concealCredentials"]
}

const verdictOf = (answer: unknown): Effect.Effect<boolean, TypeError> =>
  typeof answer === "boolean"
    ? Effect.succeed(answer)
    : Effect.fail(new TypeError(`It must give true or false, but gave ${answer === null ? "null" : typeof answer}.`))

export const makeRunTool = Effect.gen(function* () {
  const toolbox = yield* Toolbox
  const rosters = yield* Rosters
  const journal = yield* Journal
  const { limits, secrets } = yield* DecisionEnv
  const { judge, authorize } = yield* makeAuthorizer
  const hooks = yield* makeHookRunner
  const conclude = yield* makeConclude
  const argumentsOf = yield* makeCallArguments
  const heedAncestors = yield* makeHeedAncestors
  const runWorkflow = yield* makeRunWorkflow
  const inSpan = yield* makeInSpan

  const contextFor = (job: Job, call: Call, site: CallSite, { concealCredentials }: Known): ToolContext => {
    let questionsAsked = 0
    return {
      ...site,
      earlier: Effect.sync(() => job.session.transcript.completedCalls()),
      note: ({ title, metadata }) =>
        job.commit((draft) =>
          noteCall(draft, site.id, concealCredentials({ title, metadata: plainJson(metadata, limits) })),
        ),
      noteStopped: (metadata) =>
        noteStopped(journal, job.session, call, concealCredentials(plainJson(metadata, limits))),
      showOutput: (output) => job.session.showOutput(site.id, concealCredentials(output), () => job.isOwed),
      writeTodos: (todos) => job.commit((draft) => writeTodos(draft, todos, site.id)),
      judge: (all) => judge(job, all),
      ask: (questions) =>
        Effect.flatMap(
          Effect.suspend(() => askPerson(job, site.id, { _tag: "Question", questions, ordinal: questionsAsked++ })),
          (answer) => (answer._tag === "Answered" ? Effect.succeed(answer.answers) : Effect.interrupt),
        ),
    }
  }

  /** Format 2 left the defaults out, so they are filled in as it would have done. */
  const asStored = (tool: Tool, { input, withDefaults: hasDefaults }: NonNullable<Call["approved"]>) =>
    hasDefaults ? Effect.succeed(input) : withDefaults(tool, input)

  /** What was approved runs as it was approved, with the hook's additions, or not at all. */
  const asApproved = Effect.fnUntraced(function* (state: SessionState, tool: Tool, sent: Metadata, approved: Metadata) {
    const again = yield* argumentsOf(state, tool, approved)
    if (sameJson(again.shown, approved)) return again
    // A hook that converts a value, say to cents, has now done so twice. Once, from what the model sent, may still match.
    const once = sameJson(sent, approved) ? again : yield* argumentsOf(state, tool, yield* withDefaults(tool, sent))
    return sameJson(once.shown, approved) ? once : yield* new ToolError({ message: notAsApproved })
  })

  const prepare = Effect.fnUntraced(function* (
    tool: Tool,
    given: CallArguments,
    site: CallSite,
    quiet: Effect.Effect<void>,
  ) {
    const bounded = <A>(name: string, work: Effect.Effect<A, ToolError>) =>
      inTime(
        work,
        limits.hookMs,
        () => new ToolError({ message: `The ${name} of ${tool.name} took over ${limits.hookMs} ms.` }),
      )
    const prepared = yield* bounded("schema", tool.prepare(given.input, site))
    // A command that was cancelled must be dead before the next one looks at the files.
    yield* quiet
    return { prepared, access: yield* prepared.accessIsBounded ? prepared.access : bounded("access", prepared.access) }
  })

  /**
   * A run sleeps while a person is asked. The newest such calls wake as they were prepared, so a tool can tell what
   * changed meanwhile. Any other is prepared again, and asks again if it would now do something else.
   */
  const asking = new Map<
    string,
    { tool: Tool; given: CallArguments; prepared: PreparedCall; access: ReadonlyArray<Access> }
  >()

  /** Gives nothing if a person has answered meanwhile: that took time, so the hook must be asked again. */
  const clear = Effect.fnUntraced(function* (job: Job, call: Call, quiet: Effect.Effect<void>, known: Known) {
    const env = yield* rosters.ofCall(job.session, findCall(job.session.state, call.id) ?? call)
    const state = serving(job.session.state, call)
    // A steer may have withheld more since the call was made.
    const tools = allowedBy(
      call.by || call.flow ? undefined : state.run?.turn?.input.tools,
      yield* toolbox.of(state, env, call.agent),
    )
    const tool = tools.find(({ name }) => name === call.tool)
    if (!tool) {
      const known = tools.map(({ name }) => name).join(", ")
      return yield* new ToolError({ message: `There is no tool named ${call.tool}. The tools are: ${known}.` })
    }
    const site = siteOf({ ...state.info, id: call.flow?.ranIn ?? state.info.id }, call.id, call.user)
    const approved = call.approved && (yield* asStored(tool, call.approved))
    const answers = () => Object.keys(findCall(job.session.state, call.id)?.answers ?? {}).length
    const answersBefore = answers()
    const sent = readArguments(call.input, tool.parameters)
    const earlier = asking.get(call.id)
    known.input = approved ?? call.input
    const given = approved
      ? yield* asApproved(state, tool, sent, approved)
      : yield* argumentsOf(state, tool, earlier?.given.asked ?? (yield* withDefaults(tool, sent)))
    known.input = approved ?? given.recorded
    known.conceal = given.conceal
    known.concealCredentials = given.concealCredentials
    const isUnchanged =
      earlier &&
      (!env.madeAtRunTime || earlier.tool === tool) &&
      sameJson(toJson(earlier.given.input), toJson(given.input))
    const { prepared, access } = isUnchanged ? earlier : yield* prepare(tool, given, site, quiet)
    asking.set(call.id, { tool, given, prepared, access })
    for (const oldest of asking.keys()) {
      if (asking.size <= mostAsking) break
      asking.delete(oldest)
    }
    // The rules are for what a model wants. A person's own line and the host's call need nobody's leave.
    if (!call.by && !call.flow) yield* authorize(job, call.id, access, given.conceal)
    if (answers() > answersBefore) return undefined
    asking.delete(call.id)
    return { tool, site, prepared, approved, shown: given.shown, sent }
  })

  const perform = Effect.fnUntraced(function* (job: Job, call: Call, quiet: Effect.Effect<void>, known: Known) {
    const unreplayable = (error: ToolError | Failure) =>
      call.flow?.acted && isToolError(error) ? new ToolError({ message: `${error.message} ${nothingUndone}` }) : error
    let cleared = yield* Effect.mapError(clear(job, call, quiet, known), unreplayable)
    while (!cleared) cleared = yield* clear(job, call, quiet, known)
    const { tool, site, prepared, approved, shown, sent } = cleared
    const { approval, workflow } = prepared
    // A deploy has changed its kind, and what it had done must not be done again.
    if (call.status === "running" && !call.flow !== !workflow) return yield* new ToolError({ message: changedKind })
    const needsApproval =
      call.status === "pending" &&
      !approved &&
      approval &&
      (yield* hooks.call("approval", () => Effect.flatMap(approval, verdictOf)))
    if (needsApproval || tool.answeredOutside) {
      const waitMs = tool.expiresAfter === undefined ? Infinity : Duration.toMillis(tool.expiresAfter)
      // Someone else approves a call whose result is the user's to give.
      const isUsers = tool.answeredBy === "user" && !(needsApproval && tool.answeredOutside)
      const asked = { input: plainJson(shown, limits), answeredBy: isUsers ? ("user" as const) : undefined, waitMs }
      yield* job.commit((draft) => defer(draft, call, { kind: needsApproval ? "approval" : "result", ...asked }))
      // The call is no longer owed: its outcome is someone else's commit.
      return yield* Effect.interrupt
    }
    if (call.status === "pending" && !call.readOnly && job.session.state.ancestors.length > 0) yield* heedAncestors(job)
    // Fields that the schema ignores are no reason to rewrite what the model sent.
    const isAsSent = sameJson(sent, approved ?? { ...sent, ...known.input })
    yield* job.commit((draft) =>
      startCall(draft, call.id, isAsSent ? undefined : plainJson(known.input, limits), workflow && true),
    )
    const context = contextFor(job, call, site, known)
    const { conceal, concealCredentials } = known
    const attributes = { "gen_ai.tool.name": tool.name, "keelson.part.id": call.id }
    return yield* inSpan(site.sessionID, ["execute_tool", tool.name], attributes, (annotate) =>
      Effect.tapCause(
        workflow
          ? runWorkflow(job, call, { body: workflow, site, shown, note: context.note, conceal, concealCredentials })
          : Effect.suspend(() => prepared.run(context)),
        () => Effect.sync(() => annotate({ "error.type": "ToolError" })),
      ),
    )
  })

  /** A defect's message was written for no reader, and may hold anything, so only the log gets it. */
  const failed = (call: Call, cause: Cause.Cause<ToolError | Failure>, { conceal }: Known) => {
    const screen = (text: string) => secrets.screen(conceal(text))
    const error = Result.getOrUndefined(Cause.findError(cause))
    if (error && !isToolError(error) && hookTags.includes(error._tag))
      return Effect.fail({ ...error, message: conceal(error.message) })
    const thrown = Cause.squash(cause)
    if (error || thrown instanceof ToolError) return Effect.succeed(errored(screen(describeThrown(thrown))))
    if (Cause.hasInterruptsOnly(cause)) return Effect.succeed(errored("The call was interrupted."))
    return Effect.as(Effect.logError(screen(`The tool ${call.tool} crashed. ${Cause.pretty(cause)}`)), errored(crashed))
  }

  return (job: Job, call: Call, quiet: Effect.Effect<void>): Effect.Effect<void> => {
    const known: Known = { input: call.input, conceal: identity, concealCredentials: identity }
    return perform(job, call, quiet, known).pipe(
      Effect.map((result) => known.concealCredentials(completed(result, limits))),
      Effect.catchCause((cause): Effect.Effect<CallResult, Failure> => failed(call, cause, known)),
      Effect.matchEffect({
        onSuccess: (result) =>
          job.isOwed ? conclude(job.session.state, { ...call, input: known.input }, result) : Effect.interrupt,
        onFailure: (failure) => Effect.succeed((draft: Draft) => failWork(draft, failure, call.id)),
      }),
      Effect.flatMap((decide) => job.finish(decide)),
    )
  }
})
