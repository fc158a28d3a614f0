/** Plays a report through today's rules. Each commit is decided again from the recorded state before it. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { Compactor } from "../compaction/compactor.js"
import { SessionControl } from "../control/session-control.js"
import type { Agent } from "../domain/agent.js"
import { type Limits, withDefaults } from "../domain/limits.js"
import { sameModel } from "../domain/model.js"
import { makeSecrets } from "../domain/secrets.js"
import { emptyState, type SessionState } from "../domain/state.js"
import { Draft } from "../machine/draft.js"
import type { Env } from "../machine/env.js"
import { replay } from "../machine/evolve.js"
import { Recovery } from "../recovery/recovery.js"
import { RetryPolicy } from "../retry/retry-policy.js"
import { decideAgain, failedAttempt } from "./causes.js"
import type { Report } from "./report.js"
import { sentencesOf } from "./sentences.js"

/** Each takes the place of what the report's settings describe. They are `Engine.layer`'s options. */
export interface ReplayOptions<E = never> {
  readonly control?: Layer.Layer<SessionControl, E> | undefined
  readonly retryPolicy?: Layer.Layer<RetryPolicy, E> | undefined
  readonly recovery?: Layer.Layer<Recovery, E> | undefined
  readonly compactor?: Layer.Layer<Compactor, E> | undefined
  readonly agents?: ReadonlyArray<Pick<Agent, "name" | "steps">> | undefined
  readonly limits?: Partial<Limits> | undefined
}

export interface Difference {
  readonly sessionID: string
  readonly seq: number
  /** All that the commit decided, a sentence for each thing. */
  readonly recorded: ReadonlyArray<string>
  readonly now: ReadonlyArray<string>
}

export interface Replayed {
  /** How many commits were decided again and came out the same. */
  readonly same: number
  /** How many of the providers' failures had no evidence, and so kept their recorded tags. */
  readonly withoutEvidence: number
  /** The first. What follows it in the record answers a session that would now have gone another way. */
  readonly difference: Difference | undefined
}

const makeEnv = Effect.fnUntraced(function* <E>({ settings, commits }: Report, options: ReplayOptions<E>) {
  const control = yield* SessionControl
  const hasJudge =
    settings.control?.judge || commits.some(({ events }) => events.some(({ _tag }) => _tag === "JudgeAsked"))
  const models = (settings.models ?? []).map((model) => ({ ...model, stream: () => Stream.empty }))
  let ids = 0
  return {
    owner: "replay",
    workspace: undefined,
    // No judge is called: its verdicts are in the record.
    control: options.control || !hasJudge ? control : { ...control, judge: () => undefined },
    compactor: yield* Compactor,
    status: () => ({ type: "idle" }),
    models: {
      default: models[0] ?? { providerID: "replay", modelID: "replay" },
      all: models,
      find: (ref) => models.find((model) => sameModel(model, ref)),
    },
    agents: [{ name: "" }, ...(options.agents ?? settings.agents ?? [])],
    limits: withDefaults(options.limits, withDefaults(settings.limits)),
    secrets: makeSecrets([]),
    sleeps: "never",
    owesNotices: false,
    nextID: (prefix) => `${prefix}_replay${ids++}`,
  } satisfies Omit<Env, "now">
})

const play = Effect.fnUntraced(function* <E>(report: Report, options: ReplayOptions<E>) {
  const env = yield* makeEnv(report, options)
  const rules = { retryPolicy: yield* RetryPolicy, recovery: yield* Recovery }
  const states = new Map<string, SessionState>()
  const counts = { same: 0, withoutEvidence: 0 }
  for (const commit of report.commits) {
    const { sessionID, seq, at } = commit
    const state = states.get(sessionID) ?? emptyState(sessionID)
    const draft = new Draft(state, { ...env, now: () => at }, [])
    const failed = failedAttempt(draft, commit.events)
    if (failed && !failed.evidence && failed.failure.stage !== "run") counts.withoutEvidence++
    const { decided, events } = yield* decideAgain(draft, commit.events, rules)
    const [recorded, now] = [sentencesOf(commit.events), sentencesOf(events)]
    if (recorded.join("\n") !== now.join("\n")) return { ...counts, difference: { sessionID, seq, recorded, now } }
    if (decided) counts.same++
    states.set(sessionID, replay(state, commit))
  }
  return { ...counts, difference: undefined }
})

/** Calls no model, tool, hook or judge, and stores nothing. */
export const replayReport = <E = never>(report: Report, options: ReplayOptions<E> = {}): Effect.Effect<Replayed, E> => {
  const { control, retry = {}, compaction = {} } = report.settings
  return Effect.provide(
    play(report, options),
    Layer.mergeAll(
      options.control ?? SessionControl.layerWith({ ...control, judge: undefined }),
      options.retryPolicy ?? RetryPolicy.layerWith(retry),
      options.recovery ?? Recovery.layer,
      options.compactor ?? Compactor.layerWith(compaction),
    ),
  )
}
