/** Reads what a person attaches by a `file:` URL, as the `read` tool would show it. */
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import type { FileContent, ToolError } from "keelson/engine"
import { attemptAsync, refusal } from "../define.js"
import { Page } from "../output.js"
import { isFolder } from "../spelling.js"
import { readPath } from "./read.js"

const mostBytes = 256 * 1024

const lineNumber = (url: URL, name: string): number | undefined => {
  const given = url.searchParams.get(name)
  if (given === null) return undefined
  if (!/^[1-9]\d{0,14}$/.test(given)) throw refusal(`${name} must be the number of a line, counting from 1.`)
  return Number(given)
}

/** `?start=` and `&end=` name the first and the last line. */
export const readAttachment = (address: string): Effect.Effect<FileContent, ToolError> =>
  attemptAsync(async (signal) => {
    const url = new URL(address)
    const path = fileURLToPath(url)
    const [first = 1, last = Infinity] = [lineNumber(url, "start"), lineNumber(url, "end")]
    if (last < first) throw refusal(`The lines of ${path} end at ${last}, before they start at ${first}.`)
    const wanted = last - first + 1
    const page = new Page(wanted, mostBytes)
    const read = await readPath({ file: { path, name: path, inside: false }, first, page, signal })
    const [picture] = read.attachments ?? []
    if (picture) return { mime: picture.mime, content: picture.url }
    if (read.metadata?.truncated && page.lines.length < wanted && !isFolder(path))
      throw refusal(`${path} holds over ${mostBytes / 1024} KB of text. Attach some of its lines, or only name it.`)
    return { mime: "text/plain", content: read.output }
  })
