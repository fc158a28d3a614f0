/** A random story from a seed. */
import { Dice } from "./dice.js"
import type { Action, Story } from "./story.js"

type Row = readonly [weight: number, make: (dice: Dice, tools: () => string) => Action]

const prompt = (dice: Dice): Action => ({
  do: "prompt",
  intent: dice.pick(["new_request", "new_request", "mixed_continue", "pure_continue", "redirect"]),
  ...(dice.chance(0.35) && { delivery: dice.pick(["queue", "queue", "steer", "interrupt", "if_idle"] as const) }),
  ...(dice.chance(0.05) && { noReply: true }),
  ...(dice.chance(0.05) && { otherModel: true }),
})

const everyday: ReadonlyArray<Row> = [
  [14, prompt],
  [12, (dice) => ({ do: "model-says", ...(dice.chance(0.1) && { nearLimit: true }) })],
  [22, (dice, tool) => ({ do: "model-calls", tools: Array.from({ length: dice.pick([1, 1, 2, 3]) }, tool) })],
  [10, (dice) => ({ do: "tool-ends", ...(dice.chance(0.15) && { fails: true }) })],
  [5, (dice) => ({ do: "answer", reply: dice.pick(["once", "once", "always", "reject"]) })],
  [6, (dice) => ({ do: "wait", ms: dice.pick([100, 1_000, 1_000, 6_000, 61_000, 2 * 3_600_000]) })],
  [4, () => ({ do: "start" })],
]

/** Each story gets only some of these, because a few kinds of trouble at a time reach deeper than all at once. */
const troubles: ReadonlyArray<ReadonlyArray<Row>> = [
  [[3, (dice) => ({ do: "abort", ...(dice.chance(0.4) && { keepQueue: true }) })]],
  [
    [3, () => ({ do: "resend" })],
    [1, () => ({ do: "withdraw" })],
  ],
  [
    [1, () => ({ do: "compact" })],
    [0.4, () => ({ do: "delete" })],
  ],
  [
    [3, () => ({ do: "model-streams" })],
    [
      8,
      (dice) => ({
        do: "model-fails",
        fault: dice.pick([
          "overloaded",
          "rate-limit",
          "quota",
          "overflow",
          "cut",
          "unknown",
          "role-order",
          "malformed",
        ]),
      }),
    ],
  ],
  [[5, (dice) => ({ do: "storage-fails", times: dice.pick([1, 1, 2, 8]), ...(dice.chance(0.4) && { stored: true }) })]],
  [
    [5, (dice) => ({ do: "crash", ...(dice.chance(0.7) && { at: dice.pick(["before", "after"] as const) }) })],
    [1, () => ({ do: "shut-down" })],
    [5, () => ({ do: "start" })],
  ],
  [
    [3, () => ({ do: "freeze" })],
    [4, () => ({ do: "thaw" })],
    [3, () => ({ do: "wait", ms: 1_000 })],
  ],
]

const ownTools = [
  "pay",
  "pay",
  "look",
  "deploy",
  "todowrite",
  "todowrite",
  "question",
  "task",
  "background-task",
  "resume-task",
  "missing",
] as const

export const generateStory = (seed: number, hostTools: ReadonlyArray<string>): Story => {
  const dice = new Dice(seed)
  const rows = [...everyday, ...troubles.filter(() => dice.chance(0.5)).flat()]
  const total = rows.reduce((sum, [weight]) => sum + weight, 0)
  const tool = () => dice.pick<string>([...ownTools, ...hostTools, ...hostTools])
  const haste = dice.pick([0, 0.2, 0.6])
  const action = (): Action => {
    let roll = dice.next() * total
    const make = rows.find(([weight]) => (roll -= weight) < 0)?.[1] ?? prompt
    return {
      ...make(dice, tool),
      ...(dice.chance(0.3) && { which: 1 + dice.below(4) }),
      ...(dice.chance(0.25) && { node: 1 }),
      ...(dice.chance(haste) && { tasks: dice.below(12) }),
    }
  }
  return [{ do: "prompt", intent: "new_request" }, ...Array.from({ length: 10 + dice.below(40) }, action)]
}
