/** Finds a file by a few of its letters, for a person who is typing its name. */
import { statSync } from "node:fs"
import { relative } from "node:path"
import * as Effect from "effect/Effect"
import { attempt, refusal } from "../define.js"
import { search } from "./search.js"
import { slashed } from "./walk.js"

const mostFiles = 100_000

/** The files that Git would see, and the folders that hold them, as relative paths. A folder's ends in a slash. */
export const listPaths = Effect.fnUntraced(function* (root: string) {
  if (!(yield* attempt(() => statSync(root, { throwIfNoEntry: false })?.isDirectory())))
    return yield* refusal(`${root} is not an existing folder.`)
  const bytes = 32 * 1024 * 1024
  const { lines } = yield* search({ root, project: root, glob: undefined, regex: undefined, limit: mostFiles, bytes })
  const prefix = (lines[0]?.length ?? 0) - relative(root, lines[0] ?? root).length
  const paths = new Set<string>()
  for (const line of lines) {
    const path = slashed(line.slice(prefix))
    for (let end = path.indexOf("/"); end !== -1; end = path.indexOf("/", end + 1)) paths.add(path.slice(0, end + 1))
    paths.add(path)
  }
  return [...paths]
})

const holdsInOrder = (text: string, wanted: string): boolean => {
  let from = 0
  for (let index = 0; index < wanted.length; index++) {
    from = text.indexOf(wanted.charAt(index), from) + 1
    if (from === 0) return false
  }
  return true
}

/** From the best way to match to the worst. */
const matches: ReadonlyArray<(name: string, path: string, wanted: string) => boolean> = [
  (name, path, wanted) => name.startsWith(wanted) || path.startsWith(wanted),
  (name, _, wanted) => name.includes(wanted),
  (_, path, wanted) => path.includes(wanted),
  (name, _, wanted) => holdsInOrder(name, wanted),
  () => true,
]

/** macOS stores an accent apart from its letter, and a keyboard sends the two as one. */
const folded = (text: string): string => text.normalize().toLowerCase()

/** The paths that hold the query's letters in order. Among equal matches, hidden ones come last and short ones first. */
export const bestPaths = (paths: ReadonlyArray<string>, query: string, limit: number): ReadonlyArray<string> => {
  const wanted = folded(query.trim().replace(/^\.\//, ""))
  const found = paths.flatMap((original) => {
    const path = folded(original)
    if (!holdsInOrder(path, wanted)) return []
    const name = path.slice(path.lastIndexOf("/", path.length - 2) + 1)
    const rank = matches.findIndex((match) => match(name, path, wanted))
    return [{ original, rank: 2 * rank + (/(^|\/)\./.test(path) ? 1 : 0) }]
  })
  return found
    .toSorted((a, b) => a.rank - b.rank || a.original.length - b.original.length)
    .slice(0, limit)
    .map(({ original }) => original)
}
