// Where the bundled command is, and whether it still matches the sources.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const lockfile = join(root, "package-lock.json")

export const bundleFolder = join(root, "dist/bundle")

/** Node's own recursive listing works hard enough to wake its compiler, which costs the launcher 6 MB for life. */
const filesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  )

/** Changes when a source file or the lockfile is edited, added or removed. */
export const sourceStamp = () => {
  const files = filesIn(join(root, "packages"))
  const times = [lockfile, ...files].map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0)
  return `${times.length}:${times.reduce((sum, time) => sum + Math.floor(time), 0)}`
}

/** An installed package has no lockfile, and its sources do not change. */
export const bundleIsCurrent = () => {
  const stamp = join(bundleFolder, "stamp")
  return existsSync(stamp) && (!existsSync(lockfile) || readFileSync(stamp, "utf8") === sourceStamp())
}
