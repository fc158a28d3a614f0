/** The engine as a library, beside pi-durable. Each runs under Bun, in a process of its own. */
import { existsSync, mkdirSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { runProgram } from "../harness/program.js"
import { check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

const [piPackage, piVersion] = ["@earendil-works/pi-durable", "1.6.1"]

/** It brings some 90 packages, so it goes in a cache folder on first use. */
function installPi(): string {
  const folder = join(
    process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
    "keelson-bench",
    `pi-durable-${piVersion}`,
  )
  if (existsSync(join(folder, "package-lock.json"))) return folder
  console.error(`Installing ${piPackage}@${piVersion} in ${folder}`)
  mkdirSync(folder, { recursive: true })
  const npm = Bun.spawnSync([
    "npm",
    "install",
    "--prefix",
    folder,
    "--ignore-scripts",
    "--no-audit",
    "--save-exact",
    `${piPackage}@${piVersion}`,
  ])
  check(npm.success, `npm could not install ${piPackage}: ${npm.stderr.toString().slice(-300)}`)
  return folder
}

export const inProcess = workload({
  units: { rate: "turns/s", pi_durable_rate: "turns/s", ratio: "x" },
  limits: { ratio: { atLeast: 3 } },
  async run({ server }, scaled) {
    const [folder, rounds] = [installPi(), scaled(10)]
    const rate = await runProgram<number>("keelson-turns", { database: join(server.root, "keelson.db"), rounds })
    const pi_durable_rate = await runProgram<number>("pi-turns", {
      database: join(server.root, "pi.db"),
      rounds,
      folder,
    })
    return { rate, pi_durable_rate, ratio: rate / pi_durable_rate }
  },
})
