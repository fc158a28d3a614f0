/** Takes back what `write` and `edit` changed, or does it again: in every file or in none. */
import { realpath, rm } from "node:fs/promises"
import * as Schema from "effect/Schema"
import { Secrets, type Undo, type UndoStep } from "keelson/engine"
import { attemptAsync, refusal } from "../define.js"
import { exclusively, load, replace, statOf } from "./change.js"
import { applyDiff } from "./patch.js"

/** An absent file's digest is empty. */
const Change = Schema.Struct({
  diff: Schema.String,
  filediff: Schema.Struct({ file: Schema.String, status: Schema.String }),
  seen: Schema.optional(Schema.Struct({ digest: Schema.String })),
  digests: Schema.optional(Schema.Struct({ before: Schema.String, after: Schema.String })),
})
type Step = typeof Change.Type & Pick<UndoStep, "direction">
const isChange = Schema.is(Change)

const endsOf = ({ digests: stored, seen, direction, filediff }: Step) => {
  const digests = filediff.status === "added" && seen ? { before: "", after: seen.digest } : stored
  if (!digests) throw refusal(`The change to ${filediff.file} was stored without what it takes to restore it.`)
  const { before, after } = digests
  return direction === "undo" ? { from: after, to: before } : { from: before, to: after }
}

/** A file's text as it is and as it should be, with undefined for no file. It changes nothing. */
const plan = async (path: string, steps: ReadonlyArray<Step>, secrets: Secrets) => {
  const stats = statOf(path)
  const found = await load({ path, name: path }, stats)
  const moves = steps.map((step) => ({ ...step, ...endsOf(step) }))
  // Someone has put it back already, or a crash came between the files and the commit.
  if (found.digest === moves.at(-1)?.to) return []
  const changed = refusal(`Someone else has changed ${path}, so nothing was restored.`)
  if (found.kind === "opaque" || (stats && (await realpath(path)) !== path)) throw changed
  let { text, digest } = found
  for (const { from, to, diff, direction } of moves) {
    if (digest !== from) throw changed
    const next = to === "" ? "" : applyDiff(text, diff, direction, to, secrets)
    if (next === undefined)
      throw refusal(`${path} cannot be restored: it held a secret, binary data or a change too large to store.`)
    text = next
    digest = to
  }
  return [{ path, stats, was: stats && found.text, text: digest === "" ? undefined : text }]
}

const put = (path: string, text: string | undefined, stats: ReturnType<typeof statOf>) =>
  text === undefined ? rm(path) : replace({ path, name: path }, text, stats)

const restore = async (byFile: ReadonlyMap<string, ReadonlyArray<Step>>, secrets: Secrets): Promise<void> => {
  const plans = []
  for (const [path, steps] of byFile) plans.push(...(await plan(path, steps, secrets)))
  const done = []
  try {
    for (const file of plans) {
      await put(file.path, file.text, file.stats)
      done.push(file)
    }
  } catch (error) {
    await Promise.allSettled(done.map(async ({ path, was }) => put(path, was, statOf(path))))
    throw error
  }
}

export const undoChanges: Undo = (steps) =>
  Secrets.use((secrets) => {
    const byFile = new Map<string, Array<Step>>()
    for (const { metadata, direction } of steps) {
      if (!isChange(metadata)) continue
      const { file } = metadata.filediff
      byFile.set(file, [...(byFile.get(file) ?? []), { ...metadata, direction }])
    }
    // Locks are taken in one order, so that two rewinds cannot wait for each other.
    return [...byFile.keys()].toSorted().reduce(
      (work, path) => exclusively(path, work),
      attemptAsync(() => restore(byFile, secrets)),
    )
  })
