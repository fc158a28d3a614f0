/** `npm run test:chaos -- [--seed SEED] [--faults COUNT]` */
import { spawnSync } from "node:child_process"
import { randomInt } from "node:crypto"
import { join } from "node:path"
import { parseArgs } from "node:util"

const { values } = parseArgs({ options: { seed: { type: "string" }, faults: { type: "string" } } })
const { seed = String(randomInt(1_000_000)), faults = "50" } = values
if (!/^\d{1,15}$/.test(seed) || !/^[1-9]\d{0,3}$/.test(faults)) {
  console.error("--seed takes a whole number, and --faults one from 1 to 9999.")
  process.exit(2)
}

console.log(`Running ${faults} faults of seed ${seed}, at about three seconds each.`)
const { status } = spawnSync(join(import.meta.dirname, "e2e.sh"), ["cluster-chaos"], {
  env: { ...process.env, KEELSON_CHAOS_SEED: seed, KEELSON_CHAOS_FAULTS: faults },
  stdio: "inherit",
})
process.exit(status ?? 1)
