#!/usr/bin/env node
import { fileURLToPath } from "node:url"
import { runBun } from "./bun.mjs"
import { bundleFolder, bundleIsCurrent } from "./bundle.mjs"

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
// Never read the bunfig.toml (it can preload code) or .env of the folder the user is in.
const flags = ["--no-orphans", "--no-env-file", `--config=${here("../bunfig.toml")}`]
const entry = bundleIsCurrent() ? `${bundleFolder}/keelson.cjs` : here("../packages/cli/src/main.ts")
const tuning = {
  // Effect's run loop gains little from the top compiler tier or from inlining, and both cost CPU and memory.
  BUN_JSC_useFTLJIT: "false",
  BUN_JSC_maximumInliningDepth: "1",
  // It gains much from the two tiers below, so those come within a server's first few turns.
  BUN_JSC_thresholdForJITAfterWarmUp: "30",
  BUN_JSC_thresholdForJITSoon: "30",
  BUN_JSC_thresholdForOptimizeAfterWarmUp: "80",
  BUN_JSC_thresholdForOptimizeAfterLongWarmUp: "80",
  BUN_JSC_thresholdForOptimizeSoon: "80",
  // On a large machine the heap would triple between collections.
  BUN_JSC_heapGrowthMaxIncrease: "0.85",
}
runBun([...flags, entry, ...process.argv.slice(2)], tuning)
