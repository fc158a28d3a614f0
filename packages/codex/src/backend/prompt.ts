/** A turn's content as Codex takes it: text for stdin, and attachments as files that last for the turn. */
import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { UserContent } from "keelson/engine"
import type { Attachment } from "keelson/protocol"
import { cannotStart, reasonOf } from "./failures.js"

const imageEndings = new Map([
  ["image/png", "png"],
  ["image/jpeg", "jpg"],
  ["image/gif", "gif"],
  ["image/webp", "webp"],
])

interface Piece {
  readonly text: string
  readonly image?: string
}

const attempt = <A>(work: () => Promise<A>) =>
  Effect.tryPromise({ try: work, catch: (error) => cannotStart(`Cannot pass a file to Codex: ${reasonOf(error)}`) })

const scratchFolder = Effect.acquireRelease(
  attempt(() => mkdtemp(join(tmpdir(), "keelson-codex-"))),
  (folder) => Effect.ignore(attempt(() => rm(folder, { recursive: true, force: true }))),
)

/** The sender's file name is only ever text: it is no part of a path. */
const attach = Effect.fnUntraced(function* ({ mime, url, filename = mime }: Attachment) {
  if (!url.startsWith("data:")) return { text: `[Attached: ${filename}, at ${url}]` }
  const bytes = Buffer.from(yield* attempt(async () => (await fetch(url)).arrayBuffer()))
  if (mime.startsWith("text/")) return { text: `[Attached: ${filename}]\n${bytes.toString()}` }
  const ending = imageEndings.get(mime)
  const path = join(yield* scratchFolder, `attachment.${ending ?? "bin"}`)
  yield* attempt(() => writeFile(path, bytes))
  return ending ? { text: `[Attached: ${filename}]`, image: path } : { text: `[Attached: ${filename}, at ${path}]` }
})

export const preparePrompt = Effect.fnUntraced(function* (content: ReadonlyArray<UserContent>) {
  const pieces: Array<Piece> = []
  for (const part of content) pieces.push(part.type === "text" ? part : yield* attach(part))
  return { text: pieces.map(({ text }) => text).join("\n\n"), images: pieces.flatMap(({ image }) => image ?? []) }
})
