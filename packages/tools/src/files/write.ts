/** The `write` tool. It replaces a file only as far as the model knows it. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type CallSite, Secrets } from "keelson/engine"
import { attempt, attemptAsync, defineTool, refusal, text } from "../define.js"
import { fileAccess, locate, type Location } from "../paths.js"
import { changeFile, type Existing, preview } from "./change.js"
import { inFormOf, withRealLines } from "./hidden.js"
import { firstUnseenLine, isStale, type Seen, sightings } from "./seen.js"
import { undoChanges } from "./undo.js"

const target = (filePath: string, call: CallSite): Location => {
  if (/\/\s*$/.test(filePath)) throw refusal(`"${filePath}" ends in a slash, so it names a folder and not a file.`)
  return locate(filePath, call)
}

const refuseLoss = ({ name }: Location, before: Existing, seen: ReadonlyArray<Seen>): void => {
  if (before.kind === "absent") return
  if (isStale(seen, before.digest))
    throw refusal(`${name} has changed since you last saw it, so nothing was written. Read it again first.`)
  if (before.kind === "opaque" && (seen.length > 0 || before.isText))
    throw refusal(`${name} ${before.reason}, so it cannot be rewritten safely. To replace it, remove it first.`)
  const unseen = firstUnseenLine(seen, before.digest)
  if (unseen !== undefined)
    throw refusal(
      `You have read only a part of ${name}, and the rest would be lost. Use edit, or read on from offset=${unseen}.`,
    )
}

const fitted = (content: string, before: Existing, secrets: Secrets): string =>
  before.kind === "text" ? inFormOf(before.text, withRealLines(before.text, content, secrets)) : content

export const write = defineTool({
  name: "write",
  description:
    "Create a file, with any missing folders, or replace all of its content. " +
    "Read all of an existing file first, and prefer edit to change a part of it. Its line endings are kept.",
  input: Schema.Struct({
    filePath: text("Absolute, or relative to the working directory"),
    content: text("The file's whole content"),
  }),
  permission: "edit",
  undo: undoChanges,
  // The request describes the file as it is now, so an approval does not hold for a file that changes meanwhile.
  access: Effect.fnUntraced(function* ({ filePath, content }, call) {
    const secrets = yield* Secrets
    const file = yield* attempt(() => target(filePath, call))
    const change = yield* attemptAsync(() => preview(file, (before) => fitted(content, before, secrets)))
    return yield* attempt(() => fileAccess("edit", file, change))
  }),
  run: Effect.fnUntraced(function* ({ filePath, content }, call) {
    const secrets = yield* Secrets
    const file = yield* attempt(() => target(filePath, call))
    const seen = yield* sightings(call, file.path)
    return yield* changeFile(file, seen, (before) => {
      refuseLoss(file, before, seen)
      return fitted(content, before, secrets)
    })
  }),
})
