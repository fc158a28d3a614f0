/** A file or a picture of this machine as a prompt's part. It travels inside the prompt, so any server can take it. */
import { readFile, stat } from "node:fs/promises"
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { imageSize } from "image-size"
import type { PromptPart } from "keelson/protocol"
import { CommandFailed, reasonOf } from "./exit.js"

export type Attached = Extract<PromptPart, { type: "file" }>

/** In base64 it still fits a request of the default size. */
const mostBytes = 10 * 1024 * 1024

const pictureTypes = new Map([
  ["png", "image/png"],
  ["jpg", "image/jpeg"],
  ["gif", "image/gif"],
  ["webp", "image/webp"],
])

const refusal = (name: string, why: string) =>
  new CommandFailed({ message: `Cannot attach ${name}: ${why}`, exitCode: 2 })
const tooLarge = (name: string) => refusal(name, `it is over ${mostBytes / 1024 / 1024} MB.`)

/** Its kind is told by its bytes, whatever it is called. */
export const attachBytes = (filename: string, bytes: Uint8Array): Effect.Effect<Attached, CommandFailed> => {
  if (bytes.length > mostBytes) return tooLarge(filename)
  if (bytes.length === 0) return refusal(filename, "it is empty.")
  const part = (mime: string, content: Buffer) =>
    Effect.succeed<Attached>({ type: "file", mime, filename, url: `data:${mime};base64,${content.toString("base64")}` })
  const buffer = Buffer.from(bytes)
  const picture = pictureTypes.get(Result.getOrUndefined(Result.try(() => imageSize(bytes).type)) ?? "")
  if (picture) return part(picture, buffer)
  if (buffer.toString("latin1", 0, 5) === "%PDF-") return part("application/pdf", buffer)
  const text = Result.getOrUndefined(Result.try(() => new TextDecoder("utf-8", { fatal: true }).decode(bytes)))
  return text === undefined || text.includes("\0")
    ? refusal(filename, "it is not a PNG, JPEG, GIF or WebP picture, a PDF, or text saved as UTF-8.")
    : part("text/plain", Buffer.from(text))
}

export const attachFile = Effect.fnUntraced(function* (path: string) {
  const attempt = <A>(work: () => Promise<A>) =>
    Effect.tryPromise({
      try: work,
      catch: (cause) => refusal(path, reasonOf(cause)),
    })
  const stats = yield* attempt(() => stat(path))
  if (!stats.isFile()) return yield* refusal(path, "it is not a regular file.")
  if (stats.size > mostBytes) return yield* tooLarge(path)
  return yield* attachBytes(basename(path), yield* attempt(() => readFile(path)))
})
