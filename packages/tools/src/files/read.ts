/** The `read` tool: a page of a text file, a directory's entries, or an image. */
import * as fs from "node:fs"
import { basename } from "node:path"
import { StringDecoder } from "node:string_decoder"
import { setImmediate } from "node:timers/promises"
import * as Schema from "effect/Schema"
import type { Tool, ToolResult } from "keelson/engine"
import { attempt, attemptAsync, defineTool, integer, refusal, text } from "../define.js"
import { lineStart, Page, shortLine } from "../output.js"
import { fileAccess, locate, type Location } from "../paths.js"
import { imageType, isBinary, isUtf16 } from "./content.js"
import { digestOf, maxTextBytes, type Seen, versionOf } from "./seen.js"

const defaultLimit = 2000
const chunkBytes = 256 * 1024
const maxImageBytes = 5 * 1024 * 1024

interface Request {
  readonly file: Location
  /** The number of the first line to show. */
  readonly first: number
  readonly page: Page
  readonly signal: AbortSignal
}

/** `total` is known only if the page reached the end. */
const pageResult = ({ file, first, page }: Request, unit: string, total: number | undefined): ToolResult => {
  if (total !== undefined && first > Math.max(total, 1))
    throw refusal(`Offset ${first} is past the end of ${file.name}, which has ${total} ${unit}.`)
  const next = first + page.lines.length
  const more = total === undefined ? `\n\n(Showing ${unit} ${first}-${next - 1}. Use offset=${next} for more.)` : ""
  return {
    title: file.name,
    output: total === 0 ? `(${file.name} is empty.)` : page.lines.join("\n") + more,
    metadata: { preview: page.lines.slice(0, 5).join("\n"), truncated: total === undefined },
  }
}

const readDirectory = async (request: Request): Promise<ToolResult> => {
  const entries = await fs.promises.readdir(request.file.path, { withFileTypes: true })
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort()
  const complete = names.slice(request.first - 1).every((name) => request.page.add(name))
  return pageResult(request, "entries", complete ? names.length : undefined)
}

const readImage = async ({ path, name }: Location, mime: string, size: number): Promise<ToolResult> => {
  if (size > maxImageBytes) throw refusal(`${name} is an image of ${size} bytes; the limit is ${maxImageBytes}.`)
  const url = `data:${mime};base64,${await fs.promises.readFile(path, "base64")}`
  return {
    title: name,
    output: `${name} is attached (${mime}).`,
    attachments: [{ mime, url, filename: basename(path) }],
  }
}

/** Fills the page, and returns the file's number of lines if it got to the end. */
const fillPage = async ({ first, page, signal }: Request, start: Buffer, next: () => Buffer) => {
  const decoder = new StringDecoder("utf8")
  let count = 0
  let partial = ""
  const add = (line: string) =>
    ++count < first || page.add(`${count}: ${shortLine(line.endsWith("\r") ? line.slice(0, -1) : line)}`)
  for (let chunk = start, chunks = 1; chunk.length > 0; chunk = next(), chunks++) {
    const decoded = decoder.write(chunk)
    const lines = (chunks === 1 ? decoded.replace(/^\uFEFF/, "") : partial + decoded).split("\n")
    partial = lineStart(lines.pop() ?? "")
    if (!lines.every(add)) return undefined
    if (chunks > 1) await setImmediate(undefined, { signal })
  }
  partial += decoder.end()
  return partial === "" || add(partial) ? count : undefined
}

/** Taken before the page is read, so that a save in between counts as a change. */
const digestNow = async (path: string, stats: fs.Stats, start: Buffer): Promise<string> => {
  if (stats.size > maxTextBytes) return versionOf(stats)
  return digestOf(start.length >= stats.size ? start : await fs.promises.readFile(path))
}

/** Reads synchronously, which is many times faster for a small file, and yields between the chunks of a large one. */
const readFile = async (request: Request, stats: fs.Stats): Promise<ToolResult> => {
  const { file, first, page } = request
  const { size } = stats
  const descriptor = fs.openSync(request.file.path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
  try {
    // Files under /proc report no size.
    const buffer = Buffer.allocUnsafe(Math.min(size || chunkBytes, chunkBytes))
    const next = () => buffer.subarray(0, fs.readSync(descriptor, buffer))
    const start = next()
    const mime = imageType(start)
    if (mime) return await readImage(request.file, mime, size)
    if (isUtf16(start)) throw refusal(`${file.name} is UTF-16 text. Convert it to UTF-8, as with iconv, to read it.`)
    if (isBinary(start)) throw refusal(`${request.file.name} is a binary file, so it cannot be shown as text.`)
    const digest = await digestNow(file.path, stats, start)
    const total = await fillPage(request, start, next)
    const result = pageResult(request, "lines", total)
    const end = total === undefined ? { to: first + page.lines.length - 1 } : {}
    const seen: Seen = { file: file.path, digest, from: first, ...end }
    return { ...result, metadata: { ...result.metadata, seen } }
  } finally {
    fs.closeSync(descriptor)
  }
}

export const readPath = (request: Request): Promise<ToolResult> => {
  const stats = fs.statSync(request.file.path, { throwIfNoEntry: false })
  if (!stats) throw refusal(`File not found: ${request.file.path}`)
  if (stats.isDirectory()) return readDirectory(request)
  if (!stats.isFile()) throw refusal(`${request.file.name} is a pipe, socket or device, not a regular file.`)
  return readFile(request, stats)
}

export const read = (outputBytes: number): Tool =>
  defineTool({
    name: "read",
    description:
      'Read a text file, list a directory, or view an image (PNG, JPEG, GIF, WebP). Each line comes as "number: text"; ' +
      "the prefix is not part of the file. A long file comes in pages, and very long lines are cut. " +
      "Ask for several files in one reply to read them at once.",
    input: Schema.Struct({
      filePath: text("Absolute, or relative to the working directory"),
      offset: Schema.optionalKey(integer(0, "The first line to show, counting from 1")),
      limit: Schema.optionalKey(integer(0, `The most lines to show (default ${defaultLimit})`)),
    }),
    repeatable: true,
    readOnly: true,
    parallel: true,
    access: ({ filePath }, call) => attempt(() => fileAccess("read", locate(filePath, call))),
    run: ({ filePath, offset, limit }, call) =>
      attemptAsync(async (signal) => {
        const page = new Page(limit || defaultLimit, outputBytes)
        return readPath({ file: locate(filePath, call), first: offset || 1, page, signal })
      }),
  })
