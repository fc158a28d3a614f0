/** Stories that the simulator found. Each file in `stories` is played under each of its seeds. */
import { readdirSync, readFileSync } from "node:fs"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { playStory, simulate } from "keelson/testing"

const folder = new URL("stories/", import.meta.url)

for (const file of readdirSync(folder)) {
  const { name, seeds, story } = JSON.parse(readFileSync(new URL(file, folder), "utf8"))
  it.effect(name, () => Effect.forEach(seeds, (seed) => playStory(story, { seed })))
}

it.effect("a workflow's race keeps its winner though its fibers are preempted", () => simulate({ seed: 2577, runs: 1 }))

it.effect("an operation is stored once though its write was reported as failed", () =>
  simulate({ seed: 4002, runs: 1 }),
)

it.effect("a fork tells the model a passed call's outcome once", () => simulate({ seed: 7168, runs: 1 }))

it.effect("a subagent that finds itself abandoned undoes its workflow", () => simulate({ seed: 7959, runs: 1 }))

it.effect("a rewind to just after a redirect keeps the old work retired", () => simulate({ seed: 14609, runs: 1 }))

it.effect.each([27914, 31220])("a message that reaches a subagent by two ways is read once (%i)", (seed) =>
  simulate({ seed, runs: 1 }),
)

it.effect("an operation whose outcome is stored late is undone too", () => simulate({ seed: 53322, runs: 1 }))

it.effect.each([57050, 60503])("a subagent's hold reaches its own subagents (%i)", (seed) =>
  simulate({ seed, runs: 1 }),
)

it.effect("a regenerate that waits for undos holds up no shutdown", () => simulate({ seed: 79302, runs: 1 }))

it.effect("a rewind undoes a subagent's workflow in order", () => simulate({ seed: 11607, runs: 1 }))
