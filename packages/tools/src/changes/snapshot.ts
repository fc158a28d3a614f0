/** What a project's files hold at one moment, at a bounded cost. Only the files that changed since the last are read. */
import { createHash } from "node:crypto"
import { constants, lstatSync, readFileSync, closeSync, openSync, type Stats } from "node:fs"
import { setImmediate } from "node:timers/promises"
import { digestOf, versionOf } from "../files/seen.js"
import { filesUnder, orSkip } from "../search/walk.js"

export const mostFiles = 20_000
const largestFile = 1024 * 1024
const mostBytesRead = 128 * 1024 * 1024
/** The newest files stay in memory. An older one is likely to be in Git. */
const mostBytesKept = 8 * 1024 * 1024
/** File times are coarse, so a file this fresh may change again and keep them. */
const settledAfterMs = 50
const longestTurnMs = 8

/** They change with no command's doing, as keelson's own does. */
const databases = /\.(db|sqlite3?)(-wal|-shm|-journal)?$/

export interface FileState {
  readonly version: string
  readonly settled: boolean
  readonly mode: number
  readonly size: number
  readonly born: number
  /** Unset for a file that was not read. `blob` is the name that Git would give its content. */
  readonly content?: { readonly digest: string; readonly blob: string } | undefined
  readonly bytes?: Buffer | undefined
}

export type Snapshot = ReadonlyMap<string, FileState>

/** Lets other work go on between the items. */
async function* inTurns<A>(items: Iterable<A>): AsyncGenerator<A> {
  let began = performance.now()
  for (const item of items) {
    yield item
    if (performance.now() - began < longestTurnMs) continue
    await setImmediate()
    began = performance.now()
  }
}

/** It may have become a link or a pipe since it was listed. */
const readPlain = (path: string): Buffer => {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    return readFileSync(file)
  } finally {
    closeSync(file)
  }
}

const versionWithTimes = (stats: Stats) => `${versionOf(stats)} ${stats.ctimeMs}`

const stateOf = (stats: Stats, bytes: Buffer | undefined): FileState => ({
  version: versionWithTimes(stats),
  settled: Date.now() - stats.ctimeMs > settledAfterMs,
  mode: stats.mode & 0o777,
  size: stats.size,
  born: stats.birthtimeMs || stats.mtimeMs,
  content: bytes && {
    digest: digestOf(bytes),
    blob: createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex"),
  },
  bytes,
})

/** Gives undefined for a tree with too many files. */
export const takeSnapshot = async (root: string, last: Snapshot | undefined): Promise<Snapshot | undefined> => {
  const found: Array<{ readonly path: string; readonly stats: Stats }> = []
  for await (const path of inTurns(filesUnder(root, root))) {
    const stats = databases.test(path) ? undefined : orSkip(() => lstatSync(path))
    if (stats?.isFile() && found.push({ path, stats }) > mostFiles) return undefined
  }
  const snapshot = new Map<string, FileState>()
  let [read, kept] = [0, 0]
  for await (const { path, stats } of inTurns(found.sort((a, b) => b.stats.ctimeMs - a.stats.ctimeMs))) {
    let state = last?.get(path)
    if (!state?.settled || state.version !== versionWithTimes(stats)) {
      const isRead = stats.size <= largestFile && (read += stats.size) <= mostBytesRead
      state = stateOf(stats, isRead ? orSkip(() => readPlain(path)) : undefined)
    }
    const overflows = state.bytes && (kept += state.size) > mostBytesKept
    snapshot.set(path, overflows ? { ...state, bytes: undefined } : state)
  }
  return snapshot
}
