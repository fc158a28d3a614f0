/** A unified diff, coloured by line and by its file's language. */
import { memo } from "preact/compat"
import { useState } from "preact/hooks"
import { highlight } from "./highlight.js"

const firstLines = 300
const kinds: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" }

/** Each side of each hunk is coloured by itself, so that a comment or a string left open in one spoils no other. */
const colourHunk = (lines: ReadonlyArray<string>, language: string) => {
  const side = (mark: string) => {
    const code = lines.map((line) => (line.startsWith(mark) || line.startsWith(" ") ? line.slice(1) : ""))
    return highlight(code.join("\n"), language)
  }
  const [before, after] = [side("-"), side("+")]
  return lines.map((line, index) => (/^[-+ ]/.test(line) ? [line[0], (line[0] === "-" ? before : after)[index]] : line))
}

const colour = (lines: ReadonlyArray<string>, language: string) =>
  lines
    .join("\n")
    .split(/\n(?=@@)/)
    .flatMap((hunk) => colourHunk(hunk.split("\n"), language))

export const Diff = memo(({ patch, file }: { patch: string; file?: string | undefined }) => {
  const [whole, setWhole] = useState(false)
  const all = patch.trimEnd().split(/\r?\n/)
  const hasHeader = /^(Index:|diff |--- |===)/.test(patch)
  const lines = hasHeader
    ? all.slice(
        Math.max(
          0,
          all.findIndex((line) => line.startsWith("@@")),
        ),
      )
    : all
  const hidden = whole ? 0 : lines.length - firstLines
  const language = /\.(\w+)$/.exec(file ?? /^\+\+\+ (.*)/m.exec(patch)?.[1] ?? "")?.[1] ?? ""
  const coloured = colour(lines.slice(0, firstLines), language)
  return (
    <pre class="diff">
      <code>
        {(whole ? lines : lines.slice(0, firstLines)).map((line, index) => (
          <span class={kinds[line.charAt(0)]}>{coloured[index] || line || " "}</span>
        ))}
      </code>
      {hidden > 0 && (
        <button class="quiet" onClick={() => setWhole(true)}>
          Show {hidden} more lines
        </button>
      )}
    </pre>
  )
})

export const DiffStat = ({ additions, deletions }: { additions: number; deletions: number }) => (
  <span class="stat">
    <ins>+{additions}</ins> <del>−{deletions}</del>
  </span>
)
