/** Other engines bring hundreds of packages, so each goes in a cache folder on first use. */
import { existsSync, mkdirSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { check } from "./wait.js"

/** Takes packages with their versions, and gives the folder that holds them. */
export function install(...packages: string[]): string {
  const name = packages.join("+").replace(/[@/]/g, "-")
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "keelson-bench", `peer${name}`)
  if (existsSync(join(folder, "package-lock.json"))) return folder
  console.error(`Installing ${packages.join(", ")} in ${folder}`)
  mkdirSync(folder, { recursive: true })
  const flags = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--save-exact"]
  const npm = Bun.spawnSync(["npm", "install", ...flags, ...packages])
  check(npm.success, `npm could not install ${packages.join(", ")}: ${npm.stderr.toString().slice(-300)}`)
  return folder
}
