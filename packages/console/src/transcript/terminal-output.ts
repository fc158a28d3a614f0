/** What a terminal would be left showing: no colour codes, and of a progress bar only its last state. */

// oxlint-disable no-control-regex
/** In turn: a command with its arguments, a string such as a title or a link, a short escape, a control, and text. */
const pieces =
  /(?:\x1b\[|\x9b)([0-?]*)[ -/]*([@-~]?)|\x1b[\]PX^_][^\x07\x1b\n]*|\x1b[ -/]*[0-~]?|([^\x00-\x08\x0a-\x1f\x7f-\x9f]+)|[^]/g

export const terminalOutput = (output: string): string => {
  const lines = [""]
  let [row, column] = [0, 0]
  for (const [piece, argument, command, text] of output.matchAll(pieces)) {
    const line = lines[row] ?? ""
    const amount = Number(argument) || 0
    if (text !== undefined) {
      lines[row] = column >= line.length ? line + text : line.slice(0, column) + text + line.slice(column + text.length)
      column = Math.min(column, line.length) + text.length
    } else if (piece === "\n") [row, column] = [row + 1, 0]
    else if (piece === "\r") column = 0
    else if (piece === "\b" || command === "D") column = Math.max(0, column - (amount || 1))
    else if (command === "G") column = Math.max(0, amount - 1)
    else if (command === "A" || command === "F") [row, column] = [Math.max(0, row - (amount || 1)), 0]
    else if (command === "B") row = Math.max(row, Math.min(lines.length, row + (amount || 1)))
    else if (command === "K") lines[row] = amount === 0 ? line.slice(0, column) : ""
    // Clearing the whole screen is not obeyed, since a terminal would keep that output in its scrollback.
    else if (command === "J" && amount === 0) lines.splice(row, Infinity, line.slice(0, column))
    lines[row] ??= ""
  }
  return lines.join("\n")
}
