/** One attempt at a step's model call. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import { type Failure, formatModelRef } from "keelson/protocol"
import { type Attempt, attemptFailed, replied, type Verdict } from "../machine/attempts.js"
import type { Run, Step } from "../machine/state.js"
import { type Model, ProviderFault } from "../ports/models.js"
import { whyIncomplete } from "../retry/incomplete.js"
import { mendFor, mostMendsInStep } from "../retry/mends.js"
import { buildRequest, type Built, mendsFor } from "./build-request.js"
import { noLongerConfigured, screenFailure } from "./failures.js"
import { describeDefect, type Job } from "./job.js"
import type { Services } from "./services.js"
import { hear } from "./streaming.js"
import { verdictOn } from "./verdict.js"

const streamReply = Effect.fnUntraced(function* (
  services: Services,
  job: Job,
  { request, tools }: Built,
  model: Model,
) {
  const { session } = job
  const streamed = yield* Effect.result(
    Stream.runForEachArray(model.stream(request), (events) => hear(services, job, events)),
  )
  const reply = session.reply?.whole(tools, model.prices)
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

const giveUpOrRetry = (services: Services, job: Job, run: Run, step: Step, attempt: Attempt, mended?: Verdict) => {
  const latest = { failure: attempt.failure, model: step.model, at: services.clock.currentTimeMillisUnsafe() }
  return Effect.flatMap(mended ? Effect.succeed(mended) : verdictOn(services, run.failures, latest), (verdict) =>
    job.commit((draft) => attemptFailed(draft, attempt, verdict)),
  )
}

const attempt = (services: Services, job: Job, run: Run, step: Step, model: Model, built: Built) =>
  Effect.matchCauseEffect(streamReply(services, job, built, model), {
    onSuccess: (reply) => {
      const { tokens, cost } = reply.event
      const need = { isSummary: step.kept !== undefined, turnHasSpoken: run.turn?.spoke === true }
      const failure = whyIncomplete(reply.event, need)
      if (!failure) return job.commit((draft) => replied(draft, reply))
      return giveUpOrRetry(services, job, run, step, { failure, spent: { tokens, cost } })
    },
    onFailure: (cause) => {
      const failure = failureOf(services, cause)
      const mayMend = !step.kept && run.failures.filter(({ mend }) => mend).length < mostMendsInStep
      const sent = { messages: built.history, tools: built.request.tools.map(({ name }) => name) }
      const mend = mayMend ? mendFor({ failure, model, ...sent, mends: mendsFor(job.session.state, model) }) : undefined
      return giveUpOrRetry(services, job, run, step, { failure }, mend && { _tag: "Retry", delayMs: 0, mend })
    },
  })

export const callModel = (services: Services, job: Job): Effect.Effect<void> => {
  const { run } = job.session.state
  if (!run?.step) return Effect.void
  const { step } = run
  const fail = (failure: Failure) => giveUpOrRetry(services, job, run, step, { failure })
  const model = services.models.find(step.model)
  if (!model) return fail(noLongerConfigured(`The model ${formatModelRef(step.model)}`))
  return Effect.matchCauseEffect(buildRequest(services, job.session, run, step, model), {
    onSuccess: (built) => attempt(services, job, run, step, model, built),
    onFailure: (cause) => fail(failureOf(services, cause)),
  })
}
