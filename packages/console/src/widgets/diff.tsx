/** A unified diff, coloured by line. */
import { memo } from "preact/compat"
import { useState } from "preact/hooks"

const firstLines = 300
const kinds: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" }

export const Diff = memo(({ patch }: { patch: string }) => {
  const [whole, setWhole] = useState(false)
  const all = patch.trimEnd().split("\n")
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
  return (
    <pre class="diff">
      <code>
        {(whole ? lines : lines.slice(0, firstLines)).map((line) => (
          <span class={kinds[line.charAt(0)]}>{line || " "}</span>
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
