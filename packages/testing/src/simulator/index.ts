/** Deterministic simulation of the real engine: random stories from seeds, and a crash at every commit of a given one. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { generateStory } from "./generate.js"
import type { Setup } from "./nodes.js"
import { type CrashPoint, play } from "./play.js"
import { formatStory, shrink, type Story } from "./story.js"
import type { Violation } from "./violation.js"

export type { HostTool as SimulationTool } from "./fakes.js"
export type { Action as SimulationAction, ModelFault as SimulationFault, Story as SimulationStory } from "./story.js"
export type { Setup as SimulationSetup } from "./nodes.js"
export type { CrashPoint } from "./play.js"
export type { Invariant, Violation as SimulationViolation } from "./violation.js"

export interface SimulationOptions extends Setup {
  /** The first seed. The default is 1. */
  readonly seed?: number | undefined
  /** How many seeds to run, counting up. The default is 1. */
  readonly runs?: number | undefined
}

export interface SimulationReport {
  readonly runs: number
  readonly commits: number
}

export class SimulationFailed extends Data.TaggedError("SimulationFailed")<
  Violation & { readonly seed: number; readonly story: Story; readonly crashes: ReadonlyArray<CrashPoint> }
> {
  override get message(): string {
    const crashes = this.crashes.map(({ side, commit }) => `\nwith a crash ${side} commit ${commit}`).join("")
    return `Seed ${this.seed} breaks ${this.invariant}: ${this.detail}\n${formatStory(this.story)}${crashes}`
  }
}

const perform = (story: Story, seed: number, setup: Setup, crashes: ReadonlyArray<CrashPoint> = []) =>
  Effect.flatMap(
    Effect.promise(() => play(story, seed, setup, crashes)),
    ({ violation, ...counts }) =>
      violation ? new SimulationFailed({ ...violation, seed, story, crashes }) : Effect.succeed(counts),
  )

const shrunk = (failure: SimulationFailed, setup: Setup) => {
  const { story, seed, invariant } = failure
  const stillFails = async (candidate: Story) => (await play(candidate, seed, setup)).violation?.invariant === invariant
  return Effect.promise(() => shrink(story, stillFails)).pipe(
    Effect.flatMap((shortest) => perform(shortest, seed, setup)),
    Effect.andThen(Effect.fail(failure)),
  )
}

/** Runs a random story for each seed. A failure holds its seed and the shortest story found that fails the same way. */
export const simulate = Effect.fnUntraced(function* (
  options: SimulationOptions = {},
): Effect.fn.Return<SimulationReport, SimulationFailed> {
  const { seed: first = 1, runs = 1, tools = [] } = options
  const names = tools.map(({ tool }) => tool.name)
  let commits = 0
  for (let seed = first; seed < first + runs; seed++) {
    const played = perform(generateStory(seed, names), seed, options)
    commits += (yield* Effect.catch(played, (failure) => shrunk(failure, options))).commits
  }
  return { runs, commits }
})

/** Plays one story, such as a failure printed. The seed decides how its fibers interleave. */
export const playStory = (
  story: Story,
  options: Omit<SimulationOptions, "runs"> = {},
): Effect.Effect<SimulationReport, SimulationFailed> =>
  Effect.map(perform(story, options.seed ?? 1, options), ({ commits }) => ({ runs: 1, commits }))

const sides = ["before", "after"] as const
const pointsUpTo = (commits: number): ReadonlyArray<CrashPoint> =>
  Array.from({ length: commits }, (_, index) => sides.map((side) => ({ commit: index + 1, side }))).flat()

/** Plays a story with a crash before and after each commit, and each of those with a second crash during recovery. */
export const crashEverywhere = Effect.fnUntraced(function* (
  story: Story,
  options: Omit<SimulationOptions, "runs"> = {},
): Effect.fn.Return<SimulationReport & { readonly crashes: number }, SimulationFailed> {
  const { seed = 1 } = options
  const total = { runs: 0, commits: 0, crashes: 0 }
  for (const first of pointsUpTo((yield* perform(story, seed, options)).commits)) {
    for (const points of [[first], ...pointsUpTo(2).map((second) => [first, second])]) {
      const { commits, crashes } = yield* perform(story, seed, options, points)
      total.runs++
      total.commits += commits
      total.crashes += crashes
    }
  }
  return total
})
