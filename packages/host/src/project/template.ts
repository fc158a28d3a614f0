/** Fills a command's template in one pass, so that nothing in an argument is ever read as template. */

const shellLine = /!`(?<shell>[^`\n]+)`/
/** `$100` and `$1.50` are prices. */
const placeholder = /\$ARGUMENTS\[(?<index>\d+)\]|\$ARGUMENTS\b|\$(?<position>[1-9])(?![.,]?\d)/g
const mention = /(?<![^\s(])@(?<path>[^\s`$]*[^\s`$.,;:!?)"'])/
const token = new RegExp(`(?<![^\\s(])${shellLine.source}|${placeholder.source}|${mention.source}`, "g")

/** Quotes keep words together. An apostrophe inside a word is only that. */
const wordsOf = (text: string): ReadonlyArray<string> =>
  Array.from(
    text.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g),
    ([word, double, single]) => double ?? single ?? word,
  )

const quoted = (word: string): string => `'${word.replaceAll("'", String.raw`'\''`)}'`

export const placeholdersIn = (template: string): ReadonlyArray<string> =>
  [...new Set(template.match(placeholder))].toSorted()

export interface Filled {
  readonly text: string
  /** To run before the text is sent. Arguments reach them only as the values of variables. */
  readonly shell: ReadonlyArray<string>
  /** What follows each `@`. Not all are files. */
  readonly mentions: ReadonlyArray<string>
}

export const fill = (template: string, given: string): Filled => {
  const [all, words] = [given.trim(), wordsOf(given)]
  const tokens = [...template.matchAll(token)].map(({ 0: whole, groups = {} }) => ({ whole, groups }))
  const last = Math.max(0, ...new Set(tokens.map(({ groups }) => Number(groups.position ?? 0))))
  const variables = `ARGUMENTS=${quoted(all)}; set -- ${words.map(quoted).join(" ")}; `
  const values = tokens.map(({ whole, groups: { shell, index, position, path } }) => {
    if (path !== undefined) return whole
    if (shell !== undefined) return `(the output of \`${shell}\`, above)`
    if (index !== undefined) return words[Number(index)] ?? ""
    if (position === undefined) return all
    // The highest takes all that remain, so that no word is lost.
    return words.slice(Number(position) - 1, Number(position) === last ? undefined : Number(position)).join(" ")
  })
  const placesArguments = tokens.some(({ whole }) => whole.startsWith("$"))
  let next = 0
  const text = template.replaceAll(token, () => values[next++] ?? "")
  const lines = new Set(tokens.flatMap(({ groups }) => groups.shell ?? []))
  return {
    text: placesArguments || all === "" ? text : `${text}\n\n${all}`,
    shell: Array.from(lines, (line) => (/\$\{?(ARGUMENTS|[1-9@*])/.test(line) ? variables + line : line)),
    mentions: [...new Set(tokens.flatMap(({ groups }) => groups.path ?? []))],
  }
}
