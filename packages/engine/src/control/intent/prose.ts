// Finds the writer's own words in a message: code, quotations and pasted logs are set aside, and the rest is normalised.

/** People put their words before or after a paste, so only this many characters are read at each end. */
const edge = 1500

/** The capture makes `split` keep each fence, at the odd indexes. */
const fence = /(`{3,}|~{3,})/
const pastedLine =
  /^(?: ?(?:>|\$ |\/\/|#|\[|\{|\}|<\/?\w|@@|\+|\||at \S+ \(|\d{4}-\d\d|\d\d:\d\d|(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\b|\w*(?:[Ee]rror|Exception|fatal|warning|hint):)| {2,}[^-*\d ]|\t)|[;{}]\r?$/
// A list item of one word names something ("- stop"); it is not said to the reader.
const bareItem = /^\s*(?:[-*•]|\d+[.)、]) ?\S{1,12}$/
const quotation =
  /``[^\n]*?``|`[^`\n]*`|: \*\*\* .*|"[^"\n]*"|“[^“”]*”|„[^„“]*“|«[^«»]*»|「[^「」]*」|『[^『』]*』|‘[^‘’]*’|(?<![a-z])'[^'\n]*'(?![a-z])/g

/** Stands for whatever was set aside, so that `continue "x"` still says more than `continue`. */
const placeholder = "_"

/** Folds width and accents. Phrases go through this too, so that they can be spelt properly. */
export const fold = (text: string): string =>
  /[^\n -~]/.test(text)
    ? text
        .normalize("NFKD")
        .replace(/[\u0300-\u036f\ufe0f]/g, "")
        .normalize("NFC")
    : text

const ends = (text: string): string => {
  if (text.length <= 2 * edge) return text
  // A cut through a word or a line must not leave a fragment that reads as an order.
  return `${text.slice(0, edge)}${placeholder}\n${placeholder}${text.slice(-edge)}`
}

const withoutPastedLines = (text: string): string => {
  const lines = text.split("\n")
  if (lines.length === 1 && !text.startsWith("> ")) return text
  return lines.map((line) => (pastedLine.test(line) || bareItem.test(line) ? placeholder : line)).join("\n")
}

/** Only a fence of the same kind, and at least as long, closes a block. */
const withoutCodeBlocks = (text: string): string => {
  let prose = ""
  let opened: string | undefined
  for (const [index, piece] of text.split(fence).entries()) {
    if (opened !== undefined) opened = index % 2 === 1 && piece.startsWith(opened) ? undefined : opened
    else if (index % 2 === 1) [prose, opened] = [`${prose}\n${placeholder}\n`, piece]
    else prose += piece
  }
  return prose
}

export const proseOf = (text: string): string =>
  fold(withoutPastedLines(ends(withoutCodeBlocks(text.trim()))).replace(/…|\.{3}/g, ", "))
    .toLowerCase()
    .replace(quotation, ` ${placeholder} `)
    .replace(/['’]/g, "")
    .replace(/([a-zа-я])\1{2,}/g, "$1")
