/** ACP shows a change as two texts, and a tool stores it as a unified diff. This undoes the diff. */

/** The result has the line endings of `after` and no BOM, so that an editor marks only the lines that changed. */
export const textBefore = (after: string, diff: string): string => {
  const lines = after.split(/(?<=\n)/)
  const ending = after.includes("\r\n") ? "\r\n" : "\n"
  const rows = diff.split("\n")
  let before = ""
  let next: number | undefined
  for (const [index, row] of rows.entries()) {
    const header = /^@@ -\S+ \+(\d+)(,0)?/.exec(row)
    if (header) {
      const start = Number(header[1]) - (header[2] ? 0 : 1)
      before += lines.slice(next, start).join("")
      next = start
    }
    if (next === undefined) continue
    if (row.startsWith(" ")) before += lines[next] ?? ""
    if (row.startsWith("-"))
      before += row.slice(1).replace(/^\uFEFF|\r$/g, "") + (rows[index + 1]?.startsWith("\\") ? "" : ending)
    if (/^[ +]/.test(row)) next++
  }
  return before + lines.slice(next).join("")
}
