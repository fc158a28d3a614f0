// Where the bundled command is, and whether it still matches the sources.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const lockfile = join(root, "package-lock.json")

export const bundleFolder = join(root, "dist/bundle")

/** Changes when a source file or the lockfile is edited, added or removed. */
export const sourceStamp = () => {
  const files = readdirSync(join(root, "packages"), { recursive: true }).map((file) => join(root, "packages", file))
  const times = [lockfile, ...files].map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0)
  return `${times.length}:${times.reduce((sum, time) => sum + Math.floor(time), 0)}`
}

/** An installed package has no lockfile, and its sources do not change. */
export const bundleIsCurrent = () => {
  const stamp = join(bundleFolder, "stamp")
  return existsSync(stamp) && (!existsSync(lockfile) || readFileSync(stamp, "utf8") === sourceStamp())
}
