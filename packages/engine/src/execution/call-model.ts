/** One attempt at a step's model call. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import { Failure } from "keelson/protocol"
import { formatModelRef } from "#internal/protocol"
import { type Model, ProviderFault } from "../domain/model.js"
import type { Run, Step } from "../domain/state.js"
import { CallUsage, spending } from "../domain/usage.js"
import { agentNamed, DecisionEnv, type Env } from "../machine/env.js"
import { type Attempt, attemptFailed, replied, type Reply } from "../machine/steps/attempts.js"
import { type Need, whyIncomplete } from "../retry/incomplete.js"
import { keepFault } from "../retry/kept-fault.js"
import type { Sent } from "../retry/mends.js"
import { RetryPolicy } from "../retry/retry-policy.js"
import { makeVerdicts } from "../retry/verdict.js"
import { type Built, makeBuildRequest } from "./build-request.js"
import { mendsFor } from "./conversation.js"
import { describeDefect, noLongerConfigured, undiagnosed } from "./failures.js"
import { makeHookRunner } from "./hooks.js"
import { Job } from "./job.js"
import { makeModelGates } from "./model-gates.js"
import { checkOutput } from "./output.js"
import { failureAttributes, makeInSpan, modelAttributes, replyAttributes } from "./spans.js"
import { Rosters } from "./rosters.js"
import { isOwnedBy } from "../domain/agent.js"

type Ended = { readonly reply: Reply } | Attempt

const spentBy = ({ tokens }: CallUsage, { prices }: Model): Attempt["spent"] => tokens && spending(tokens, prices)

/** The commit that cancelled the call may come from a process that never saw it, so its cost gets a commit of its own. */
const chargeCancelled = ({ session }: Job, step: Step, spent: Attempt["spent"]) =>
  spent
    ? Effect.ignore(
        session.exclusive(
          session.commit(
            (draft) =>
              draft.state.exists &&
              draft.emit({ _tag: "Spent", spent, user: step.user, model: formatModelRef(step.model) }),
          ),
        ),
      )
    : Effect.void

/** A run-time agent may hold another model than it did when the prompt was accepted. */
export const modelFor = (env: Env, step: Step): Model | undefined => {
  const named = env.models.find(step.model)
  if (named || !env.madeAtRunTime || !isOwnedBy(step.agent, step.model)) return named
  return env.models.find(agentNamed(env, step.agent)?.model ?? env.models.default)
}

export const makeCallModel = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const rosters = yield* Rosters
  const retryPolicy = yield* RetryPolicy
  const buildRequest = yield* makeBuildRequest
  const inSpan = yield* makeInSpan
  const hooks = yield* makeHookRunner
  const throughGate = yield* makeModelGates
  const verdictOn = makeVerdicts(retryPolicy)

  const failureOf = (cause: Cause.Cause<ProviderFault | Failure>): Attempt => {
    const found = Cause.findError(cause)
    if (Result.isFailure(found)) return { failure: undiagnosed("request", describeDefect(cause)) }
    const error = found.success
    if (error._tag !== "ProviderFault") return { failure: error }
    const now = env.now()
    const failure = retryPolicy.classify(error, now, env.secrets)
    const kept = keepFault(error, now, env.secrets)
    // Screening may take away what a rule went by, and such evidence would mislead a replay.
    const isFaithful = retryPolicy.classify(new ProviderFault(kept), now, env.secrets)._tag === failure._tag
    return { failure, evidence: isFaithful ? kept : undefined }
  }

  const streamReply = Effect.fnUntraced(function* (job: Job, { request, tools }: Built, model: Model) {
    const streamed = yield* Effect.result(Stream.runForEachArray(model.stream(request), (events) => job.hear(events)))
    const reply = job.session.reply?.whole(tools, model.prices)
    if (reply) return reply
    const truncated = () => new ProviderFault({ stage: "stream", transport: "truncated" })
    return yield* Effect.fail(Result.isFailure(streamed) ? streamed.failure : truncated())
  })

  const attempt = (job: Job, built: Built, model: Model, need: Need, usage: CallUsage) =>
    inSpan(job.session.id, ["chat", model.modelID], modelAttributes(model), (annotate) => {
      const failed = ({ failure, evidence }: Attempt, spent?: Attempt["spent"]): Ended => {
        annotate(failureAttributes(failure))
        return { failure, spent, evidence }
      }
      return Effect.matchCause(streamReply(job, built, hooks.guarded(model, job.session.state, usage)), {
        onFailure: (cause) => failed(failureOf(cause), usage.wasAnswered ? spentBy(usage, model) : undefined),
        onSuccess: (reply) => {
          const { finish, tokens, cost } = reply.event
          annotate(replyAttributes(finish, tokens, cost))
          const incomplete = whyIncomplete(reply.event, need)
          return incomplete ? failed({ failure: incomplete }, { tokens, cost }) : { reply }
        },
      })
    })

  return Effect.fnUntraced(function* (job: Job, run: Run, step: Step) {
    const { session } = job
    const conclude = (failed: Attempt, sent?: Sent) =>
      Effect.flatMap(
        verdictOn(session, run.failures, { failure: failed.failure, model: step.model, at: env.now() }, sent),
        (verdict) => job.commit((draft) => attemptFailed(draft, failed, verdict)),
      )
    const roster = yield* Effect.result(rosters.ofStep(session, step))
    if (Result.isFailure(roster)) return yield* conclude({ failure: roster.failure })
    const model = modelFor(roster.success, step)
    if (!model) return yield* conclude({ failure: noLongerConfigured(`The model ${formatModelRef(step.model)}`) })
    const building = yield* Effect.exit(buildRequest(roster.success, session, run, step, model))
    if (Exit.isFailure(building)) return yield* conclude(failureOf(building.cause))
    const built = building.value
    const need = { isSummary: step.kept !== undefined, turnHasSpoken: run.turn?.spoke === true }
    const usage = new CallUsage()
    const ended = yield* throughGate(
      model,
      session,
      roster.success.madeAtRunTime === true && !env.models.find(model),
      Effect.suspend(() => attempt(job, built, model, need, usage)),
    ).pipe(Effect.onInterrupt(() => chargeCancelled(job, step, spentBy(usage, model))))
    if ("reply" in ended) {
      const format = step.kept ? undefined : run.turn?.input.format
      const output = format && (yield* checkOutput(session, format, ended.reply, env.limits))
      return yield* job.finish((draft) => replied(draft, { ...ended.reply, output }))
    }
    const tools = built.request.tools.map(({ name }) => name)
    return yield* conclude(
      ended,
      step.kept ? undefined : { messages: built.history, tools, mends: mendsFor(session.state, model) },
    )
  })
})
