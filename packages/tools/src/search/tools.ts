/** The `glob` and `grep` tools. */
import { statSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Access, CallSite, Tool } from "keelson/engine"
import { attempt, defineTool, refusal, text } from "../define.js"
import { externalAccess, locate, locateFolder, type Location, namedAccess } from "../paths.js"
import { isFolder, under, withHome } from "../spelling.js"
import { readableFiles } from "./readable.js"
import { search } from "./search.js"

const limit = 200

interface Input {
  readonly pattern: string
  readonly path?: string
}

const accessTo = (permission: string, { pattern }: Input, root: Location): ReadonlyArray<Access> => [
  ...externalAccess(root, "read"),
  { permission, patterns: [pattern], always: ["*"], metadata: { pattern, path: root.path } },
]

const isFile = ({ path }: Location) => statSync(path, { throwIfNoEntry: false })?.isFile() === true

/** Searching one file is reading it. The files of a folder are not known until the search runs. */
const grepAccess = (input: Input, root: Location): ReadonlyArray<Access> => {
  const access = accessTo("grep", input, root)
  if (!isFile(root)) return access
  return [...access, ...namedAccess("read", root)]
}

const treeAt = (root: Location, call: CallSite) => {
  const stats = statSync(root.path, { throwIfNoEntry: false })
  if (!stats) throw refusal(`Path not found: ${root.path}`)
  if (!stats.isDirectory() && !stats.isFile()) throw refusal(`${root.name} is neither a folder nor a regular file.`)
  return { root: root.path, project: root.inside ? locate(".", call).path : root.path }
}

/**
 * The folders that a pattern begins with are its root, as if given as `path`. It is that root which needs permission,
 * and it is searched even if it is ignored or has a name such as `[id]`.
 */
const globTarget = ({ pattern, path }: Input, call: CallSite) => {
  const whole = withHome(pattern)
  const [, outer = "", inner = whole] = /^((?=\/|\.\.\/)[^*?[{]*\/)(.+)$/.exec(whole) ?? []
  const start = outer ? locate(under(path || ".", outer), call) : locateFolder("path", path, call)
  const names = inner.split("/")
  const depth = names.findIndex(
    (_, at) => at === names.length - 1 || !isFolder(under(start.path, names.slice(0, at + 1).join("/"))),
  )
  if (!outer && depth === 0) return { root: start, glob: whole }
  const root = locate(under(start.path, names.slice(0, depth).join("/")), call)
  return { root, glob: `./${names.slice(depth).join("/")}` }
}

/** JavaScript's syntax, with the leading `(?i)` that models know from other engines. */
const regexOf = (pattern: string) => {
  const source = pattern.replace(/^\(\?i\)/, "")
  return { source, flags: (source === pattern ? "" : "i") + (/\\[pPu]\{/.test(source) ? "u" : "") }
}

const listing = (lines: ReadonlyArray<string>, truncated: boolean, none: string) =>
  (lines.join("\n") || none) +
  (truncated ? `\n\n(Only the first ${lines.length} are shown. Narrow the path or pattern.)` : "")

export const glob = (bytes: number): Tool =>
  defineTool({
    name: "glob",
    description:
      'Find files by name, with a pattern such as "src/**/*.{ts,tsx}". A pattern with no slash matches at any depth. ' +
      `Returns up to ${limit} paths in name order. Skips what .gitignore lists, unless path or pattern names that folder.`,
    input: Schema.Struct({
      pattern: Schema.NonEmptyString.annotate({ description: "The glob pattern" }),
      path: Schema.optionalKey(text("The folder to search (default: the working directory)")),
    }),
    repeatable: true,
    readOnly: true,
    parallel: true,
    access: (input, call) => attempt(() => accessTo("glob", input, globTarget(input, call).root)),
    run: Effect.fnUntraced(function* (input, call) {
      const { root, glob } = yield* attempt(() => globTarget(input, call))
      const tree = yield* attempt(() => treeAt(root, call))
      const { lines, truncated } = yield* search({ ...tree, glob, regex: undefined, limit, bytes })
      const output = listing(lines, truncated, "No files found.")
      return { title: input.pattern, output, metadata: { count: lines.length, truncated } }
    }),
  })

export const grep = (bytes: number): Tool =>
  defineTool({
    name: "grep",
    description:
      "Search the content of files, line by line, with a JavaScript regular expression; begin it with (?i) to ignore case. " +
      `Returns up to ${limit} matches as "path:line: text". Skips binary files, and what .gitignore lists unless path names it.`,
    input: Schema.Struct({
      pattern: Schema.NonEmptyString.annotate({ description: "The regular expression" }),
      path: Schema.optionalKey(text("The folder or file to search (default: the working directory)")),
      include: Schema.optionalKey(text('Only files that match this glob, such as "*.{ts,tsx}"')),
    }),
    repeatable: true,
    readOnly: true,
    parallel: true,
    access: (input, call) => attempt(() => grepAccess(input, locateFolder("path", input.path, call))),
    run: Effect.fnUntraced(function* ({ pattern, path, include }, call) {
      const root = yield* attempt(() => locateFolder("path", path, call))
      const tree = { ...(yield* attempt(() => treeAt(root, call))), glob: include }
      const readable = (yield* attempt(() => isFile(root))) ? undefined : yield* readableFiles(call, root, tree)
      const { lines, truncated } = yield* search({
        ...tree,
        only: readable?.only,
        regex: regexOf(pattern),
        limit,
        bytes,
      })
      const hidden = readable?.hidden ? `\n(Files left out by the read rules: ${readable.hidden}.)` : ""
      const output = listing(lines, truncated, "No matches found.") + hidden
      return { title: pattern, output, metadata: { matches: lines.length, truncated } }
    }),
  })
