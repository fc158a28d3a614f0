/** Composes one file's successive unified diffs into one, knowing only the lines that they show. */
import * as TextDiff from "effect/TextDiff"

interface Hunk {
  /** Counted from 0. */
  readonly start: number
  readonly before: Array<string>
  readonly after: Array<string>
}

/** Bounds the memory that a made-up line number can ask for. */
const mostLines = 2_000_000
const maxEdits = 2_000

const parse = (patch: string): ReadonlyArray<Hunk> => {
  const hunks: Array<Hunk> = []
  const lines = patch.split("\n")
  for (const [index, line] of lines.entries()) {
    const header = /^@@ -(\d+)(?:,(\d+))? \+/.exec(line)
    if (header)
      hunks.push({ start: Math.max(0, Number(header[1]) - (header[2] === "0" ? 0 : 1)), before: [], after: [] })
    const text = line.slice(1) + (lines[index + 1]?.startsWith("\\") ? "" : "\n")
    if (line.startsWith(" ") || line.startsWith("-")) hunks.at(-1)?.before.push(text)
    if (line.startsWith(" ") || line.startsWith("+")) hunks.at(-1)?.after.push(text)
  }
  return hunks
}

/** A line that no diff has shown stands as its index in the original. It is unchanged, and so is on both sides. */
type Line = string | number

export interface Composition {
  readonly original: ReadonlyArray<Line>
  readonly current: ReadonlyArray<Line>
}

export const untouched: Composition = { original: [], current: [] }

/** Gives `undefined` when the patch does not follow from the earlier ones, as when a command changed the file between. */
export const compose = (soFar: Composition, patch: string): Composition | undefined => {
  const hunks = parse(patch)
  const [original, previous] = [[...soFar.original], [...soFar.current]]
  const pieces: Array<ReadonlyArray<Line>> = []
  let done = 0
  for (const { start, before, after } of hunks) {
    if (start < done || start > mostLines) return undefined
    while (previous.length < start + before.length) previous.push(original.push(original.length) - 1)
    for (const [offset, text] of before.entries()) {
      const known = previous[start + offset]
      if (typeof known === "number") original[known] = text
      else if (known !== text) return undefined
    }
    pieces.push(previous.slice(done, start), after)
    done = start + before.length
  }
  return hunks.length === 0 ? undefined : { original, current: [...pieces, previous.slice(done)].flat() }
}

/** The runs of known lines, each under the index of the unknown line before it. */
const knownRuns = (lines: ReadonlyArray<Line>) => {
  const runs = new Map<number, { readonly start: number; readonly lines: Array<string> }>()
  let anchor = -1
  for (const [index, line] of lines.entries()) {
    if (typeof line === "number") anchor = line
    else if (runs.has(anchor)) runs.get(anchor)?.lines.push(line)
    else runs.set(anchor, { start: index, lines: [line] })
  }
  return runs
}

const moved = (hunks: string, before: number, after: number): string =>
  hunks.replace(
    /(^|\n)@@ -(\d+)(,\d+|) \+(\d+)/g,
    (_, lead: string, from: string, count: string, to: string) =>
      `${lead}@@ -${Number(from) + before}${count} +${Number(to) + after}`,
  )

/** The net change: its hunks without a header, and its counts of lines. */
export const net = ({ original, current }: Composition) => {
  const [befores, afters] = [knownRuns(original), knownRuns(current)]
  const total = { hunks: "", additions: 0, deletions: 0 }
  for (const anchor of [...new Set([...befores.keys(), ...afters.keys()])].toSorted((a, b) => a - b)) {
    const edits = TextDiff.diff(befores.get(anchor)?.lines ?? [], afters.get(anchor)?.lines ?? [], { maxEdits })
    total.hunks += moved(TextDiff.unified(edits), anchor + 1, anchor + 1 + total.additions - total.deletions)
    for (const { _tag, items } of edits) {
      if (_tag === "Insert") total.additions += items.length
      if (_tag === "Delete") total.deletions += items.length
    }
  }
  return total
}
