/** Tells a model that is stuck in a cycle from one that is polling. */
import type { Round } from "../domain/state.js"

const cycleLengths = [1, 2]
const warnAt = 3
const stopAt = 5
/** A round this slow is taken for waiting on something. */
const pollingMs = 10_000

const sameRound = (a: Round, b: Round): boolean =>
  a.calls.length === b.calls.length &&
  a.calls.every((call, index) => {
    const other = b.calls[index]
    return (
      call.tool === other?.tool &&
      call.output === other.output &&
      JSON.stringify(call.input) === JSON.stringify(other.input)
    )
  })

/** How many of the newest steps belong to one quick, unchanging cycle of this length. */
const stepsInCycle = (newestFirst: ReadonlyArray<Round>, length: number): number => {
  const end = newestFirst.findIndex((round, index) => {
    const start = index - (index % length)
    const ms = newestFirst.slice(start, start + length).reduce((sum, step) => sum + step.ms, 0)
    return ms > pollingMs || !sameRound(round, newestFirst[index % length] ?? round)
  })
  return end === -1 ? newestFirst.length : end
}

export const loopStage = (rounds: ReadonlyArray<Round>): "none" | "warn" | "stop" => {
  if (rounds.length < warnAt) return "none"
  const newestFirst = rounds.toReversed()
  const repeats = cycleLengths.map((length) => stepsInCycle(newestFirst, length) / length)
  if (repeats.some((count) => count >= stopAt)) return "stop"
  return repeats.includes(warnAt) ? "warn" : "none"
}
