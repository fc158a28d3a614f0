/** Does one piece of owed work, and ends the run visibly if a layer throws. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { waitEnded } from "../machine/attempts.js"
import type { Work } from "../machine/owed.js"
import { abort, failRun } from "../machine/steps.js"
import { isAbandoned } from "../subagents/family.js"
import { callModel } from "./call-model.js"
import { describeDefect, Job } from "./job.js"
import type { LiveSession } from "./live-session.js"
import { runBackend } from "./run-backend.js"
import { runTool } from "./run-tool.js"
import type { Services } from "./services.js"

/** Timers stop while a machine sleeps and cannot span weeks, so a long wait looks at the clock again now and then. */
const longestSleepMs = 60_000

const sleepUntil = (services: Services, time: number): Effect.Effect<void> =>
  Effect.suspend(() => {
    const left = time - services.clock.currentTimeMillisUnsafe()
    return left <= 0
      ? Effect.void
      : Effect.andThen(Effect.sleep(Math.min(left, longestSleepMs)), sleepUntil(services, time))
  })

const dispatch = (services: Services, job: Job, work: Work): Effect.Effect<void> => {
  switch (work._tag) {
    case "CallModel":
      return callModel(services, job)
    case "RunBackend":
      return runBackend(services, job)
    case "Wait":
      return Effect.andThen(sleepUntil(services, work.until), job.commit(waitEnded))
    case "RunTool":
      return runTool(services, job, work.call)
  }
}

export const perform = (services: Services, session: LiveSession, work: Work): Effect.Effect<void> => {
  const job = new Job(session, work.key)
  return isAbandoned(services, session.state).pipe(
    Effect.flatMap((abandoned) =>
      abandoned ? job.commit((draft) => abort(draft, false)) : dispatch(services, job, work),
    ),
    Effect.catchCauseIf(Cause.hasDies, (cause) => {
      const message = services.secrets.screen(`A layer of the engine threw: ${describeDefect(cause)}`)
      const failure = { _tag: "UnknownFailure", stage: "run", message, undiagnosed: true } as const
      return Effect.andThen(
        Effect.logError(services.secrets.screen(Cause.pretty(cause))),
        job.commit((draft) => failRun(draft, failure)),
      )
    }),
  )
}
