import { visibleWidth } from "@earendil-works/pi-tui"

/** Lines up rows of text by the width that a terminal gives them, which is double for Chinese and emoji. */
export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): string => {
  const widths: Array<number> = []
  for (const row of rows) {
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, visibleWidth(cell))))
  }
  const pad = (cell: string, column: number) => cell + " ".repeat((widths[column] ?? 0) - visibleWidth(cell))
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n")
}
