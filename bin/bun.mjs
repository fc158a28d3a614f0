import { spawn, spawnSync } from "node:child_process"
import { statSync } from "node:fs"
import { createRequire } from "node:module"
import { constants } from "node:os"

const require = createRequire(import.meta.url)
const platform = `${process.platform.replace("win32", "windows")}-${process.arch.replace("arm64", "aarch64")}`
const binary = (id) => {
  try {
    const path = require.resolve(id)
    return statSync(path).size > 1e6 ? path : undefined // skipped install scripts leave a small stub
  } catch {
    return undefined
  }
}

/** A Bun on the PATH serves if it is no older than the pinned one. */
const onPath = () => {
  const asked = spawnSync("bun", ["--version"], { encoding: "utf8" })
  const [major, minor] = (asked.stdout ?? "").split(".").map(Number)
  return major > 1 || (major === 1 && minor >= 5) ? "bun" : undefined
}

/** Undefined where there is no Bun, as after `npm install --omit=optional`. */
export const bun =
  binary("bun/bin/bun.exe") ??
  binary(`@oven/bun-${platform}/bin/bun${process.platform === "win32" ? ".exe" : ""}`) ??
  (process.versions.bun ? process.execPath : onPath())

/** Runs the pinned Bun with `args` and exits with its status. */
export const runBun = (args, variables = {}) => {
  // Bun queues every fetch beyond 256 open ones, and reads this limit only at start-up.
  const env = { BUN_CONFIG_MAX_HTTP_REQUESTS: "4096", ...process.env, ...variables }
  const child = spawn(bun ?? "bun", args, { stdio: "inherit", env })
  for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal))
  // A terminal already sends Ctrl-C to the whole process group.
  process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"))
  child.on("error", (error) => {
    console.error(`keelson needs Bun 1.5 (npm install bun): ${error.message}`)
    process.exit(127)
  })
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]))
}
