#!/usr/bin/env node
import { fileURLToPath } from "node:url"
import { runBun } from "./bun.mjs"
import { bundleFolder, bundleIsCurrent } from "./bundle.mjs"

const here = (path) => fileURLToPath(new URL(path, import.meta.url))
// Never read the bunfig.toml (it can preload code) or .env of the folder the user is in.
const flags = ["--no-orphans", "--no-env-file", `--config=${here("../bunfig.toml")}`]
const entry = bundleIsCurrent() ? `${bundleFolder}/keelson.cjs` : here("../packages/cli/src/main.ts")
// Effect's run loop gains little from the top compiler tier or from deep inlining, and both cost CPU and memory.
// It gains much from the middle tier, so that comes sooner.
const tuning = {
  BUN_JSC_useFTLJIT: "false",
  BUN_JSC_maximumInliningDepth: "2",
  BUN_JSC_thresholdForOptimizeAfterWarmUp: "400",
  BUN_JSC_thresholdForOptimizeAfterLongWarmUp: "400",
  BUN_JSC_thresholdForOptimizeSoon: "400",
}
runBun([...flags, entry, ...process.argv.slice(2)], tuning)
