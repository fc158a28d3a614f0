/** A random story from a seed. */
import { Intent } from "keelson/protocol"
import { SeededRandom } from "./random.js"
import type { Action, Story } from "./story.js"

type Row = readonly [weight: number, make: (random: SeededRandom, tools: () => string) => Action]

const prompt = (random: SeededRandom): Extract<Action, { do: "prompt" }> => ({
  do: "prompt",
  intent: random.pick(["new_request", "new_request", "mixed_continue", "pure_continue", "redirect"]),
  ...(random.chance(0.35) && { delivery: random.pick(["queue", "queue", "steer", "interrupt", "if_idle"] as const) }),
  ...(random.chance(0.05) && { noReply: true }),
  ...(random.chance(0.05) && { otherModel: true }),
})

const everyday: ReadonlyArray<Row> = [
  [14, prompt],
  [12, (random) => ({ do: "model-says", ...(random.chance(0.1) && { nearLimit: true }) })],
  [22, (random, tool) => ({ do: "model-calls", tools: Array.from({ length: random.pick([1, 1, 2, 3]) }, tool) })],
  [10, (random) => ({ do: "tool-ends", ...(random.chance(0.15) && { fails: true }) })],
  [5, (random) => ({ do: "answer", reply: random.pick(["once", "once", "always", "reject"]) })],
  [1, () => ({ do: "answer", reply: "reject", instead: true })],
  [1, () => ({ do: "release" })],
  [6, (random) => ({ do: "wait", ms: random.pick([100, 1_000, 1_000, 6_000, 61_000, 2 * 3_600_000]) })],
  [4, () => ({ do: "start" })],
]

/** Each story gets only some of these, because a few kinds of trouble at a time reach deeper than all at once. */
const troubles: ReadonlyArray<ReadonlyArray<Row>> = [
  [[6, (random) => ({ do: "prompt", intent: "mixed_continue", doubt: random.pick(["remark", "objection"] as const) })]],
  [
    [
      6,
      (random) => ({ do: "judge-says", verdict: random.pick([...Intent.literals, "redirect", "nonsense"] as const) }),
    ],
  ],
  [[3, (random) => ({ do: "abort", ...(random.chance(0.4) && { keepQueue: true }) })]],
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
      (random) => ({
        do: "model-fails",
        fault: random.pick([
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
  [
    [
      5,
      (random) => ({
        do: "storage-fails",
        times: random.pick([1, 1, 2, 8]),
        ...(random.chance(0.4) && { stored: true }),
      }),
    ],
  ],
  [
    [5, (random) => ({ do: "crash", ...(random.chance(0.7) && { at: random.pick(["before", "after"] as const) }) })],
    [1, () => ({ do: "shut-down" })],
    [5, () => ({ do: "start" })],
  ],
  [
    [3, () => ({ do: "freeze" })],
    [4, () => ({ do: "thaw" })],
    [3, () => ({ do: "wait", ms: 1_000 })],
  ],
  [
    [
      12,
      (random, tool) => {
        const waits = () => random.pick(["refund", "refund", "expiring-refund", "outside", "expiring-outside"])
        return {
          do: "model-calls",
          tools: random.pick([[waits], [waits], [waits, waits], [waits, tool], [tool, waits]]).map((name) => name()),
        }
      },
    ],
    [
      10,
      (random) => ({
        do: "resolve",
        ...(random.chance(0.25) && { refuses: true }),
        ...(random.chance(0.3) && { edits: true }),
        ...(random.chance(0.25) && { again: true }),
      }),
    ],
  ],
  [
    [4, (random) => ({ do: "schedule", ms: random.pick([-1, 500, 5_000, 60_000, 3_600_000]) })],
    [1, () => ({ do: "unschedule" })],
    [1, (random) => ({ do: "hook-fails", times: random.pick([0, 1, 3]) })],
  ],
  [
    [2, () => ({ do: "browse" })],
    [2, () => ({ do: "trespass" })],
    [0.3, () => ({ do: "erase" })],
  ],
  [[4, () => ({ do: "shell" })]],
  [[4, (random) => ({ do: "regenerate", ...(random.chance(0.4) && { edits: true }) })]],
]

/** Every third seed has these. */
const workflows: ReadonlyArray<Row> = [
  [10, (random) => ({ do: "model-calls", tools: [random.pick(["order", "order", "review"])] })],
  [2, (random) => ({ do: "call", tool: random.pick(["order", "review", "pay"]) })],
  [6, (random) => ({ do: "signal", ...(random.chance(0.3) && { again: true }) })],
  [6, (random) => ({ do: "tool-ends", ...(random.chance(0.3) && { fails: true }) })],
  [3, () => ({ do: "resolve" })],
]

const period = (random: SeededRandom) => random.pick(["second", "minute", "hour"] as const)
const user = (random: SeededRandom) => random.pick(["ada", "bob", "bob", "eve"])

/** Every fifth seed has some of these. Each comes with what it needs in order to have an effect. */
const hosting: ReadonlyArray<ReadonlyArray<Row>> = [
  [
    [10, () => ({ do: "append" })],
    [8, (random) => ({ do: "model-calls", tools: [random.pick(["refund", "expiring-refund", "outside", "order"])] })],
    [3, () => ({ do: "resolve" })],
  ],
  [
    [10, () => ({ do: "retry" })],
    [8, () => ({ do: "model-fails", fault: "quota" })],
  ],
  [
    [4, (random) => ({ do: "recur", every: period(random) })],
    [5, (random) => ({ do: "wait", ms: random.pick([1_000, 61_000, 5 * 3_600_000]) })],
    [1, () => ({ do: "unschedule" })],
  ],
  [
    [12, (random) => ({ do: "share", users: ["bob", "eve"].filter(() => random.chance(0.6)) })],
    [8, (random) => ({ ...prompt(random), ...(random.chance(0.5) && { delivery: "queue" }), user: user(random) })],
    [2, (random) => ({ do: "schedule", ms: random.pick([500, 60_000]), user: user(random) })],
    [2, (random) => ({ do: "recur", every: period(random), user: user(random) })],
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
  "cancel_call",
  "missing",
] as const

/** A call that gets whatever it waits for. */
const served = (tool: string): Story => [
  { do: "model-calls", tools: [tool] },
  { do: "answer", reply: "once" },
  { do: "resolve" },
]

/** Nothing goes wrong, and each tool is called in turn. */
export const calmStory = (hostTools: ReadonlyArray<string>): Story => [
  { do: "prompt", intent: "new_request" },
  ...hostTools.flatMap(served),
]

/** Chance alone seldom crashes a node just after an effect, so every other seed opens with that, for each tool in turn. */
const opening = (seed: number, hostTools: ReadonlyArray<string>): Story => {
  const tool = hostTools[Math.abs(seed >> 1) % hostTools.length]
  return tool === undefined || seed % 2 === 0 ? [] : [{ do: "crash", at: "effect" }, ...served(tool)]
}

/** A fork takes several commits, and may lose its node after the first. */
const forking = (random: SeededRandom): Story => [
  ...(random.chance(0.5) ? [{ do: "crash", at: "after" } as const] : []),
  { do: "fork" },
  { ...prompt(random), which: 2 },
]

const forHostTools: ReadonlyArray<Row> = [
  [3, () => ({ do: "crash", at: "effect" })],
  [2, (random) => ({ do: "cut", step: 1 + random.below(8) })],
  [5, (random) => ({ do: "resolve", ...(random.chance(0.25) && { refuses: true }) })],
]

export const generateStory = (seed: number, hostTools: ReadonlyArray<string>): Story => {
  const random = new SeededRandom(seed)
  const rows = [
    ...everyday,
    ...troubles.filter(() => random.chance(0.5)).flat(),
    ...(seed % 3 === 0 ? workflows : []),
    ...(seed % 5 === 1 ? hosting.filter(() => random.chance(0.6)).flat() : []),
    ...(hostTools.length > 0 ? forHostTools : []),
  ]
  const total = rows.reduce((sum, [weight]) => sum + weight, 0)
  const tool = () => random.pick<string>([...ownTools, ...hostTools, ...hostTools])
  const haste = random.pick([0, 0.2, 0.6])
  const action = (): Action => {
    let roll = random.next() * total
    const make = rows.find(([weight]) => (roll -= weight) < 0)?.[1] ?? prompt
    return {
      ...make(random, tool),
      ...(random.chance(0.3) && { which: 1 + random.below(4) }),
      ...(random.chance(0.25) && { node: 1 }),
      ...(random.chance(haste) && { tasks: random.below(12) }),
    }
  }
  const story: Story = [
    { do: "prompt", intent: "new_request" },
    ...opening(seed, hostTools),
    ...Array.from({ length: 10 + random.below(40) }, action),
  ]
  if (!random.chance(0.2)) return random.chance(0.2) ? [...story, ...forking(random), action(), action()] : story
  // Only an idle session can be rewound, which chance alone seldom brings about.
  const idle = random.pick<Action>([{ do: "abort" }, { do: "model-says" }])
  const next = random.chance(0.4) ? ({ do: "unrewind" } as const) : action()
  return [...story, idle, { do: "rewind" }, next, prompt(random), action(), action()]
}
