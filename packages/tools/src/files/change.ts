/** Changes a file all at once or not at all, one change at a time, and describes the change as a diff. */
import { isUtf8 } from "node:buffer"
import { randomUUID } from "node:crypto"
import { constants, type Stats, statSync } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import * as TextDiff from "effect/TextDiff"
import type { ToolError, ToolResult } from "keelson/engine"
import { attemptAsync, refusal } from "../define.js"
import type { Location } from "../paths.js"

const maxTextBytes = 32 * 1024 * 1024
const maxDiffLength = 2 * 1024 * 1024
/** Past this many changed lines a diff stays exact but stops being the shortest, which bounds its cost. */
const maxEdits = 2000

export type Existing =
  | { readonly kind: "absent" | "text"; readonly text: string }
  | { readonly kind: "opaque"; readonly reason: string }

const locks = new Map<string, { readonly semaphore: Semaphore.Semaphore; users: number }>()

const exclusively = <A, E>(path: string, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.acquireUseRelease(
    Effect.sync(() => {
      const lock = locks.get(path) ?? { semaphore: Semaphore.makeUnsafe(1), users: 0 }
      locks.set(path, lock)
      lock.users++
      return lock
    }),
    (lock) => lock.semaphore.withPermit(Effect.uninterruptible(work)),
    (lock) =>
      Effect.sync(() => {
        if (--lock.users === 0) locks.delete(path)
      }),
  )

const load = async ({ path, name }: Location, stats: Stats | undefined): Promise<Existing> => {
  if (!stats) return { kind: "absent", text: "" }
  if (!stats.isFile()) throw refusal(`${name} is ${stats.isDirectory() ? "a directory" : "not a regular file"}.`)
  // A rename would replace even a read-only file.
  await fs.access(path, constants.W_OK)
  if (stats.size > maxTextBytes) return { kind: "opaque", reason: `is larger than ${maxTextBytes} bytes` }
  const bytes = await fs.readFile(path)
  return isUtf8(bytes) ? { kind: "text", text: bytes.toString() } : { kind: "opaque", reason: "is not UTF-8 text" }
}

const statOf = (path: string) => statSync(path, { throwIfNoEntry: false })
const versionOf = (stats: Stats | undefined) => stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`

const writeDraft = async (path: string, content: string, like: Stats | undefined): Promise<void> => {
  const draft = await fs.open(path, "wx", like ? 0o600 : 0o666)
  try {
    await draft.writeFile(content)
    if (like) {
      // Only root may give a file away, and that is no reason to refuse a change.
      await draft.chown(like.uid, like.gid).catch(() => undefined)
      await draft.chmod(like.mode & 0o7777)
    }
    await draft.sync()
  } finally {
    await draft.close()
  }
}

const replace = async ({ path, name }: Location, content: string, stats: Stats | undefined): Promise<void> => {
  const draft = join(dirname(path), `.keelson-${randomUUID()}.tmp`)
  await fs.mkdir(dirname(path), { recursive: true })
  try {
    await writeDraft(draft, content, stats)
    if (versionOf(statOf(path)) !== versionOf(stats))
      throw refusal(`Another program changed ${name} meanwhile. Read it and try again.`)
    await fs.rename(draft, path)
  } catch (error) {
    await fs.rm(draft, { force: true })
    throw error
  }
}

const describe = ({ path, name }: Location, before: Existing, after: string): ToolResult => {
  const added = before.kind === "absent"
  const edits = TextDiff.lines(before.kind === "opaque" ? "" : before.text, after, { maxEdits })
  const count = (tag: string) => edits.reduce((sum, edit) => sum + (edit._tag === tag ? edit.items.length : 0), 0)
  const [additions, deletions] = [count("Insert"), count("Delete")]
  const label = /[\n\r\t]/.test(path) ? JSON.stringify(path) : path
  const diff = TextDiff.unified(edits, { fromFile: label, toFile: label })
  return {
    title: name,
    output: `${added ? "Created" : "Updated"} ${name} (+${additions} -${deletions}).`,
    metadata: {
      ...(before.kind === "opaque" || diff.length > maxDiffLength ? { diff: "", diffOmitted: true } : { diff }),
      filediff: { file: path, additions, deletions, status: added ? "added" : "modified" },
    },
  }
}

/** `revise` returns the new content, or throws a refusal. */
export const changeFile = (
  file: Location,
  revise: (before: Existing) => string,
): Effect.Effect<ToolResult, ToolError> =>
  exclusively(
    file.path,
    attemptAsync(async () => {
      const stats = statOf(file.path)
      const before = await load(file, stats)
      const after = revise(before)
      if (/\p{Surrogate}/u.test(after))
        throw refusal("The new text holds half a surrogate pair, which UTF-8 cannot store.")
      await replace(file, after, stats)
      return describe(file, before, after)
    }),
  )
