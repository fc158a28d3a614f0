// Where the compiled command is, and whether it still matches the sources and the Bun that would run it.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const root = fileURLToPath(new URL("..", import.meta.url))
export const compiledFolder = join(root, "dist/compiled")
export const programFile = "keelson.aot"

const lockfile = join(root, "package-lock.json")
const stat = (file) => statSync(file, { throwIfNoEntry: false })

/** Node's own recursive listing works hard enough to wake its compiler, which costs the launcher 6 MB for life. */
const filesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  )

/** Changes when a source file or the lockfile is edited, added or removed. */
const sourceStamp = () => {
  const times = [lockfile, ...filesIn(join(root, "packages"))].map((file) => stat(file)?.mtimeMs ?? 0)
  return `${times.length}:${times.reduce((sum, time) => sum + Math.floor(time), 0)}`
}

/** Only the very build of Bun that compiled a program can run it. */
const bunStamp = (bun) => `${process.platform}-${process.arch}:${stat(bun)?.size}`

export const stampFor = (bun) => `${bunStamp(bun)} ${sourceStamp()}`

/** An installed package has no lockfile, and its sources do not change. */
export const isCompiled = (bun) => {
  const file = join(compiledFolder, "stamp")
  const [builtBy, builtFrom] = existsSync(file) ? readFileSync(file, "utf8").split(" ") : []
  return builtBy === bunStamp(bun) && (!existsSync(lockfile) || builtFrom === sourceStamp())
}
