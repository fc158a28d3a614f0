/** Finds files and lines. It blocks, so it runs only in the search process. */
import { closeSync, openSync, readSync, statSync } from "node:fs"
import { basename, relative } from "node:path"
import { StringDecoder } from "node:string_decoder"
import * as Glob from "effect/Glob"
import { isBinary } from "../files/content.js"
import { Page, shortLine } from "../output.js"
import { filesUnder, orSkip, slashed } from "./walk.js"

export interface Query {
  readonly root: string
  /** Where ignore files start to count, outside a Git repository. */
  readonly project: string
  readonly glob: string | undefined
  /** The files to search, in place of those under `root`. */
  readonly only?: ReadonlyArray<string> | undefined
  /** With one, the results are lines; without, files. */
  readonly regex: { readonly source: string; readonly flags: string } | undefined
  readonly limit: number
  readonly bytes: number
}

const buffer = Buffer.allocUnsafe(256 * 1024)
const maxSearchedLength = 16 * 1024 * 1024
const charactersBeforeMatch = 200

/** As in .gitignore, a pattern with no slash matches a name at any depth. */
const matcher = (pattern: string): ((path: string) => boolean) => {
  if (pattern.startsWith("!")) {
    const excluded = matcher(pattern.slice(1))
    return (path) => !excluded(path)
  }
  const source = pattern.replace(/^\.\//, "")
  const glob = Glob.make(source, { dot: true })
  // A name such as `[id].tsx` also stands for itself.
  const fits = (path: string) => path === source || Glob.match(glob, path)
  return (path) => fits(path) || (!pattern.includes("/") && fits(basename(path)))
}

function* files({ root, project, glob, only }: Query): Generator<string> {
  if (only) return yield* only
  if (statSync(root).isFile()) return yield root
  const wanted = glob ? matcher(glob) : () => true
  for (const file of filesUnder(root, project)) if (wanted(slashed(relative(root, file)))) yield file
}

function* linesOf(file: string): Generator<string> {
  const descriptor = orSkip(() => openSync(file, "r"))
  if (descriptor === undefined) return
  try {
    const next = () => buffer.subarray(0, orSkip(() => readSync(descriptor, buffer)) ?? 0)
    const decoder = new StringDecoder("utf8")
    let partial = ""
    for (let chunk = next(); chunk.length > 0; chunk = next()) {
      if (isBinary(chunk)) return
      const [rest = "", ...lines] = decoder.write(chunk).split("\n")
      if (partial.length < maxSearchedLength) partial += rest
      for (const line of lines) {
        yield partial
        partial = line
      }
    }
    if (partial) yield partial
  } finally {
    closeSync(descriptor)
  }
}

/** A long line is shown from shortly before its match. */
const excerpt = (line: string, index: number): string => {
  const start = index - charactersBeforeMatch
  if (start <= 0 || shortLine(line) === line) return shortLine(line)
  return `…${shortLine(line.slice(start).replace(/^\p{Surrogate}/u, ""))}`
}

function* matches(query: Query, regex: RegExp): Generator<string> {
  for (const file of files(query)) {
    let number = 0
    for (const raw of linesOf(file)) {
      const unmarked = ++number === 1 ? raw.replace(/^\uFEFF/, "") : raw
      const line = unmarked.endsWith("\r") ? unmarked.slice(0, -1) : unmarked
      const index = line.search(regex)
      if (index >= 0) yield `${file}:${number}: ${excerpt(line, index)}`
    }
  }
}

export const scan = (query: Query): { lines: Array<string>; truncated: boolean } => {
  const page = new Page(query.limit, query.bytes)
  const results = query.regex ? matches(query, new RegExp(query.regex.source, query.regex.flags)) : files(query)
  for (const result of results) if (!page.add(result)) return { lines: page.lines, truncated: true }
  return { lines: page.lines, truncated: false }
}
