/** Finds the lines that an edit means when its `oldString` is off only in blanks, and fits the new text to them. */
import { shortLine } from "../output.js"

const maxShownLines = 20

const indentOf = (line: string) => line.slice(0, line.length - line.trimStart().length)
const squeezed = (line: string) => line.trim().replace(/\s+/g, " ")
const isBlank = (line: string) => line.trim() === ""

/** Where each run of whole lines begins that differs from `wanted` only in blanks. */
export const nearMatches = (lines: ReadonlyArray<string>, wanted: ReadonlyArray<string>): Array<number> => {
  if (wanted.every(isBlank)) return []
  const [have, want] = [lines.map(squeezed), wanted.map(squeezed)]
  return have.flatMap((_, start) => (want.every((line, index) => have[start + index] === line) ? [start] : []))
}

/** Ways in which a model's indentation differs from a file's, before any shift of the whole block. */
const conversions: ReadonlyArray<(indent: string) => string> = [
  (indent) => indent,
  ...[4, 2, 8].flatMap((width) => [
    (indent: string) => indent.replaceAll(" ".repeat(width), "\t"),
    (indent: string) => indent.replaceAll("\t", " ".repeat(width)),
  ]),
  (indent) => indent.replaceAll("    ", "  "),
  (indent) => indent.replaceAll("  ", "    "),
]

type Pair = readonly [written: string, real: string]

/** The conversion that turns every written indentation into the real one. Those that need no shift come first. */
const reindenter = (pairs: ReadonlyArray<Pair>) => {
  const [written = "", real = ""] = pairs.toSorted(([a], [b]) => a.length - b.length)[0] ?? []
  const shifted = conversions.map((convert) => (indent: string) => {
    const [from, converted] = [convert(written), convert(indent)]
    if (real.endsWith(from)) return real.slice(0, real.length - from.length) + converted
    const excess = from.endsWith(real) ? from.slice(0, from.length - real.length) : undefined
    return excess !== undefined && converted.startsWith(excess) ? converted.slice(excess.length) : undefined
  })
  return [...conversions, ...shifted].find((convert) => pairs.every(([from, to]) => convert(from) === to))
}

/** Undefined if the right indentation of some line would be a guess. Lines that the edit keeps stay as they are. */
export const refitted = (
  real: ReadonlyArray<string>,
  written: ReadonlyArray<string>,
  replacement: ReadonlyArray<string>,
): Array<string> | undefined => {
  const pairs = written.flatMap((line, at): Array<Pair> =>
    isBlank(line) ? [] : [[indentOf(line), indentOf(real[at] ?? "")]],
  )
  const reindent = reindenter(pairs)
  if (!reindent) return undefined
  let next = 0
  const lines = replacement.map((line) => {
    const kept = written.indexOf(line, next)
    if (kept >= 0 && (kept === next || !isBlank(line))) return real[(next = kept + 1) - 1]
    if (isBlank(line)) return line
    const indent = reindent(indentOf(line))
    const mixes = indent?.includes("\t") && indent.includes(" ") && !/^\t+ +$/.test(indent)
    const strays = indent?.endsWith("  ") && indent.includes("\t") && !pairs.some(([, to]) => to.includes(" "))
    return indent === undefined || mixes || strays ? undefined : indent + line.trimStart()
  })
  return lines.every((line) => line !== undefined) ? lines : undefined
}

/** The lines most like `wanted`, numbered as `read` shows them. */
export const nearestText = (lines: ReadonlyArray<string>, wanted: ReadonlyArray<string>): string | undefined => {
  const bare = (line: string) => line.replace(/\s+/g, "")
  const have = lines.map(bare)
  const votes = new Map<number, number>()
  for (const [offset, line] of wanted.slice(0, maxShownLines).entries()) {
    const want = bare(line.replace(/^\d+: /, ""))
    for (const [at, candidate] of have.entries())
      if (want && candidate.includes(want)) votes.set(at - offset, (votes.get(at - offset) ?? 0) + want.length)
  }
  const [best] = [...votes].sort(([, a], [, b]) => b - a)
  if (!best) return undefined
  const start = Math.max(0, best[0])
  const shown = lines.slice(start, start + Math.min(wanted.length + 1, maxShownLines))
  return shown.map((line, index) => `${start + index + 1}: ${shortLine(line)}`).join("\n")
}
