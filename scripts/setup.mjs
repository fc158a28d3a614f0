// Installs the locked dependencies once per lockfile. Needs only Node 20 and npm.
import { execSync } from "node:child_process"
import { createHash } from "node:crypto"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
const stamp = "node_modules/.keelson-setup"
const want = createHash("sha256").update(readFileSync("package-lock.json")).digest("hex")
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== want) {
  execSync("npm ci --ignore-scripts --include=dev --include=optional --loglevel=error", {
    stdio: ["ignore", 2, 2],
  })
  writeFileSync(stamp, want)
}
