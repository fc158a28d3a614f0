/** Applies a stored diff in either direction. The journal masks secrets, so a digest says whether the result is exact. */
import type { Secrets, UndoStep } from "keelson/engine"
import { mask } from "./hidden.js"
import { digestOf } from "./seen.js"

/** Only the lines that it adds come from the diff: all others are the file's own. */
const patched = (text: string, diff: string, direction: UndoStep["direction"], unmask: (line: string) => string) => {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? []
  const [adds, side] = direction === "undo" ? ["-", /\+(\d+)(,0)?/] : ["+", /-(\d+)(,0)?/]
  const rows = diff.split("\n").slice(2)
  let [result, read] = ["", 0]
  rows.forEach((row, index) => {
    if (row.startsWith("@@")) {
      const [, first, empty] = side.exec(row) ?? []
      const start = Number(first) - (empty ? 0 : 1)
      result += lines.slice(read, start).join("")
      read = start
    } else if (row.startsWith(adds)) result += unmask(row.slice(1)) + (rows[index + 1]?.startsWith("\\") ? "" : "\n")
    else if (row.startsWith(" ")) result += lines[read++] ?? ""
    else if (/^[+-]/.test(row)) read++
  })
  return result + lines.slice(read).join("")
}

/** What each mask in a line would stand for. */
const secretsIn = (line: string, secrets: Secrets): ReadonlyArray<string> => {
  const [first = "", ...pieces] = secrets.hide(line).split(mask)
  let read = first.length
  return pieces.map((piece, index) => {
    const end = index === pieces.length - 1 ? line.length - piece.length : line.indexOf(piece, read + 1)
    const secret = line.slice(read, end)
    read = end + piece.length
    return secret
  })
}

const mostGuesses = 256

/** The text with this digest, or undefined. A masked secret is looked for among those that the file still holds. */
export const applyDiff = (
  text: string,
  diff: string,
  direction: UndoStep["direction"],
  digest: string,
  secrets: Secrets,
): string | undefined => {
  const lines = diff.includes(mask) ? text.split("\n") : []
  const found = lines.flatMap((line) => secretsIn(line, secrets))
  const values = [...new Set([mask, ...found])]
  const attempt = (next: () => string | undefined) => {
    const result = patched(text, diff, direction, (line) => line.replaceAll(mask, () => next() ?? mask))
    return digestOf(result) === digest ? result : undefined
  }
  // Most changes leave the secrets in their order, so each run of them is tried before other arrangements.
  for (let first = 0; first < Math.min(found.length, mostGuesses); first++) {
    let at = first
    const result = attempt(() => found[at++])
    if (result !== undefined) return result
  }
  for (let guess = 0; guess < (found.length > 0 ? mostGuesses : 1); guess++) {
    let place = 0
    const result = attempt(() => values[Math.floor(guess / values.length ** place++) % values.length])
    if (result !== undefined) return result
  }
  return undefined
}
