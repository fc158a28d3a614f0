/** Plays a report through today's rules. Each commit is decided again from the recorded state before it. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Compactor } from "../compaction/compactor.js"
import { SessionControl } from "../control/session-control.js"
import type { Agent } from "../domain/agent.js"
import { type Limits, withDefaults } from "../domain/limits.js"
import { sameModel } from "../domain/model.js"
import { makeSecrets } from "../domain/secrets.js"
import { emptyState, type SessionState } from "../domain/state.js"
import { bag, check, kind, layer, limitsShape } from "../domain/shapes.js"
import { Draft } from "../machine/draft.js"
import type { Env } from "../machine/env.js"
import { replay } from "../machine/evolve.js"
import { Recovery } from "../recovery/recovery.js"
import { RetryPolicy } from "../retry/retry-policy.js"
import { SubagentPolicy } from "../subagents/subagent-policy.js"
import { decideAgain, failedAttempt } from "./causes.js"
import { Comparison, type Disagreement } from "./disagreements.js"
import type { Report } from "./report.js"
import { sentencesOf } from "./sentences.js"
import { compareShown, makeTranscripts } from "./shown.js"
import { compareTasks } from "./tasks.js"

/** Each takes the place of what the report's settings describe. They are `Engine.layer`'s options. */
export interface ReplayRules<E = never> {
  readonly control?: Layer.Layer<SessionControl, E> | undefined
  readonly retryPolicy?: Layer.Layer<RetryPolicy, E> | undefined
  readonly recovery?: Layer.Layer<Recovery, E> | undefined
  readonly compactor?: Layer.Layer<Compactor, E> | undefined
  readonly subagents?: Layer.Layer<SubagentPolicy, E> | undefined
  readonly agents?: ReadonlyArray<Pick<Agent, "name" | "steps">> | undefined
  readonly limits?: Partial<Limits> | undefined
}

export interface ReplayOptions<E = never> extends ReplayRules<E> {
  /** The layers that the session ran with, where the report's settings cannot describe them. */
  readonly recordedWith?: ReplayRules<E> | undefined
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
  /** How many commits hold decisions that could not be made again, such as a person's answer or a rewind. */
  readonly takenAsRecorded: number
  /** The replaced rules and changed limits that nothing in the record put to the test. */
  readonly notChecked: ReadonlyArray<string>
  /** How many of the providers' failures had no evidence, and so kept their recorded tags. */
  readonly withoutEvidence: number
  /** The first. What follows it in the record answers a session that would now have gone another way. */
  readonly difference: Difference | undefined
}

const rulesOf = <E>({ settings }: Report, options: ReplayRules<E>) =>
  Effect.provide(
    Effect.all({
      control: Effect.service(SessionControl),
      retryPolicy: Effect.service(RetryPolicy),
      recovery: Effect.service(Recovery),
      compactor: Effect.service(Compactor),
      subagents: Effect.service(SubagentPolicy),
    }),
    Layer.mergeAll(
      options.control ?? SessionControl.layerWith({ ...settings.control, judge: undefined }),
      options.retryPolicy ?? RetryPolicy.layerWith(settings.retry ?? {}),
      options.recovery ?? Recovery.layer,
      options.compactor ?? Compactor.layerWith(settings.compaction ?? {}),
      options.subagents ?? SubagentPolicy.layer,
    ),
  )
type Services = Effect.Success<ReturnType<typeof rulesOf>>

const makeEnv = ({ settings, commits }: Report, options: ReplayRules<unknown>, services: Services): Env => {
  const { control, compactor } = services
  const hasJudge =
    settings.control?.judge || commits.some(({ events }) => events.some(({ _tag }) => _tag === "JudgeAsked"))
  const models = (settings.models ?? []).map((model) => ({ ...model, stream: () => Stream.empty }))
  let ids = 0
  return {
    owner: "replay",
    workspace: undefined,
    // No judge is called: its verdicts are in the record.
    control: options.control || !hasJudge ? control : { ...control, judge: () => undefined },
    compactor,
    status: () => ({ type: "idle" }),
    models: {
      default: models[0] ?? { providerID: "replay", modelID: "replay" },
      all: models,
      find: (ref) => models.find((model) => sameModel(model, ref)),
    },
    agents: [{ name: "" }, ...(options.agents ?? settings.agents ?? [])],
    limits: withDefaults(options.limits, withDefaults(settings.limits)),
    secrets: makeSecrets([]),
    sleeps: "on requests",
    owesNotices: false,
    nextID: (prefix) => `${prefix}_replay${ids++}`,
    now: () => 0,
  }
}

/** The rules that made the record, and those under test. A service that is not replaced is shared. */
const makeSides = Effect.fnUntraced(function* <E>(report: Report, options: ReplayOptions<E>, comparison: Comparison) {
  const { recordedWith = {}, ...replaced } = options
  const usualRules = yield* rulesOf(report, recordedWith)
  const usual = { rules: usualRules, env: makeEnv(report, recordedWith, usualRules) }
  if (Object.values(replaced).every((option) => option === undefined)) return { usual, given: usual }
  const built = yield* rulesOf(report, replaced)
  const watch = <Key extends keyof Services>(key: Key, name: string, apart?: ReadonlyArray<string>): Services[Key] =>
    replaced[key] ? comparison.watch(name, usualRules[key], built[key], apart) : usualRules[key]
  const rules = {
    control: watch("control", "SessionControl", ["render"]),
    retryPolicy: watch("retryPolicy", "RetryPolicy"),
    recovery: watch("recovery", "Recovery"),
    compactor: watch("compactor", "Compactor", ["request"]),
    subagents: watch("subagents", "SubagentPolicy", ["target"]),
  }
  const settings = {
    control: replaced.control ?? recordedWith.control,
    agents: replaced.agents ?? recordedWith.agents,
    limits: withDefaults(replaced.limits, usual.env.limits),
  }
  return { usual, given: { rules, env: makeEnv(report, settings, rules) } }
})

/** The other limits act on what a report does not hold, such as a tool's whole output. */
const replayedLimits: ReadonlyArray<string> = ["stepsPerTurn", "waitingInputs"]

const uncheckedLimits = (usual: Limits, given: Limits): ReadonlyArray<string> => {
  const before = new Map(Object.entries(usual))
  // A task that was refused for its depth is stored as any failed call is, so only a lower depth can be checked.
  const replayed = given.subagentDepth < usual.subagentDepth ? [...replayedLimits, "subagentDepth"] : replayedLimits
  return Object.entries(given).flatMap(([name, value]) =>
    value === before.get(name) || replayed.includes(name) ? [] : [`limits.${name}`],
  )
}

const areEqual = (a: ReadonlyArray<string>, b: ReadonlyArray<string>): boolean => a.join("\n") === b.join("\n")

const ruleShapes = {
  control: layer,
  retryPolicy: layer,
  recovery: layer,
  compactor: layer,
  subagents: layer,
  agents: Schema.Array(kind("an agent", Predicate.hasProperty("name"))),
  limits: limitsShape,
}
const optionsShape = bag<ReplayOptions>({ ...ruleShapes, recordedWith: bag<ReplayRules>(ruleShapes) })

/** Calls no model, tool, hook or judge, and stores nothing. */
export const replayReport = Effect.fnUntraced(function* <E = never>(
  report: Report,
  options: ReplayOptions<E> = {},
): Effect.fn.Return<Replayed, E> {
  check("options", optionsShape, options)
  const comparison = new Comparison()
  const { usual, given } = yield* makeSides(report, options, comparison)
  const transcriptAfter = makeTranscripts(report.commits)
  const states = new Map<string, SessionState>()
  const counts = { same: 0, takenAsRecorded: 0, withoutEvidence: 0 }
  const ending = (difference?: Difference): Replayed => {
    const notChecked = [...comparison.unasked, ...uncheckedLimits(usual.env.limits, given.env.limits)]
    return { ...counts, notChecked, difference }
  }
  for (const commit of report.commits) {
    const { sessionID, seq, at } = commit
    const state = states.get(sessionID) ?? emptyState(sessionID)
    const draftFor = ({ env }: typeof usual) => new Draft(state, { ...env, now: () => at }, [])
    const draft = draftFor(given)
    const failed = failedAttempt(draft, commit.events)
    if (failed && !failed.evidence && failed.failure.stage !== "run") counts.withoutEvidence++
    const { decided, events } = yield* decideAgain(draft, commit.events, given.rules)
    const [recorded, now] = [sentencesOf(commit.events), sentencesOf(events)]
    const verdicts = comparison.take()
    // Settings that do not lead to the record are not what the session ran with, so their answers prove nothing.
    const areTelling =
      verdicts.length > 0 &&
      areEqual(recorded, sentencesOf((yield* decideAgain(draftFor(usual), commit.events, usual.rules)).events))
    const after = { state: replay(state, commit), transcript: yield* transcriptAfter(commit) }
    const found = [
      ...(areTelling ? verdicts : []),
      ...compareTasks(commit, state, given.rules.subagents, given.env.limits),
      ...(areEqual(recorded, now) ? compareShown(commit, after, usual.env, given.env) : []),
    ]
    if (found.length > 0 || !areEqual(recorded, now)) {
      const side = (name: keyof Disagreement) => new Set(found.map((disagreement) => disagreement[name]))
      return ending({ sessionID, seq, recorded: [...recorded, ...side("recorded")], now: [...now, ...side("now")] })
    }
    if (decided) counts.same++
    else if (recorded.length > 0) counts.takenAsRecorded++
    states.set(sessionID, after.state)
  }
  return ending()
})
