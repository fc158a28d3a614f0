// Where the compiled command is kept. Its name comes from all that it is built from, so a stale one is never found.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { createRequire } from "node:module"
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"
import { fileURLToPath } from "node:url"

const require = createRequire(import.meta.url)
export const root = fileURLToPath(new URL("..", import.meta.url))
const lockfile = join(root, "package-lock.json")

/** npm never packs a lockfile. */
export const isCheckout = existsSync(lockfile)

/** Node's own recursive listing works hard enough to wake its compiler, which costs the launcher 6 MB for life. */
const filesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  )

const sources = () => filesIn(join(root, "packages"))
const changedAt = (file) => Math.floor(statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0)

export const isOlderThanSources = (file) => Math.max(...sources().map(changedAt)) > changedAt(file)

/** Changes when a source file or the lockfile is edited, added or removed. */
const checkoutStamp = () => {
  const times = [lockfile, ...sources()].map(changedAt)
  return `${times.length}-${times.reduce((sum, time) => sum + time, 0)}`
}

/** Goes by content, since installers set file times as they please. The project chooses `effect`, which is compiled in. */
const packageStamp = () => {
  const hash = require("node:crypto").createHash("sha256")
  const files = [join(root, "package.json"), require.resolve("effect/package.json"), ...sources().sort()]
  for (const file of files) hash.update(readFileSync(file))
  return `${require("../package.json").version}-${hash.digest("hex").slice(0, 16)}`
}

const folder = () => {
  if (isCheckout) return join(root, "dist/compiled")
  const { XDG_CACHE_HOME = "" } = process.env
  return join(isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), ".cache"), "keelson/compiled")
}

/** The compiled command's path, whether or not it is built yet. Undefined where the command is not compiled. */
export const programFor = (bun) => {
  // Bun's compiler is experimental, so it is used only where the tests have run on its output: the pinned Bun on Linux x64.
  if (process.platform !== "linux" || process.arch !== "x64" || !isAbsolute(bun)) return undefined
  try {
    // Only the very build of Bun that compiled a program can run it.
    return join(folder(), `${isCheckout ? checkoutStamp() : packageStamp()}-bun${statSync(bun).size}.aot`)
  } catch {
    return undefined // A container's user may have no home, and so no cache.
  }
}
