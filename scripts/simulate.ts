/** `npm run simulate -- [--seed FIRST] [--runs COUNT]` */
import { parseArgs } from "node:util"
import { Effect } from "effect"
import { simulate } from "../packages/testing/src/simulator/index.js"

const { values } = parseArgs({ options: { seed: { type: "string" }, runs: { type: "string" } } })
// A seed by itself replays that one run.
const [first, runs] = [Number(values.seed ?? 1), Number(values.runs ?? (values.seed ? 1 : 100_000))]
if (!Number.isInteger(first) || !Number.isInteger(runs) || runs < 1) {
  console.error("--seed and --runs take whole numbers, and --runs at least 1.")
  process.exit(2)
}

const batch = 2_000
let commits = 0
for (let done = 0; done < runs; done += batch) {
  const size = Math.min(batch, runs - done)
  const result = await Effect.runPromise(Effect.result(simulate({ seed: first + done, runs: size })))
  if (result._tag === "Failure") {
    console.error(`${result.failure.message}\nReplay it with: npm run simulate -- --seed ${result.failure.seed}`)
    process.exit(1)
  }
  commits += result.success.commits
  console.log(`${done + size} seeds hold, over ${commits} commits, in ${Math.round(performance.now() / 1000)} s`)
}
