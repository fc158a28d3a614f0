/** Gives a template's shell line its arguments. They are only ever the values of variables, so none is run. */

const quoted = (word: string): string => `'${word.replaceAll("'", String.raw`'\''`)}'`

const reference = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)/g
const piece = new RegExp(String.raw`\\[^]|${reference.source}|\$\(|[^]`, "y")
/** What follows is a program for another shell, which would run a value that was put into it. */
const startsShell = /(?:\b(?:ba|da|k|z)?sh\s+(?:-\S+\s+)*-\w*c|\beval)\s+$/

/** `first` is the number by which the template calls its first word. */
const withVariables = (line: string, first: number): string => {
  const variable = (index?: string, position?: string) => {
    if (index !== undefined) return `\${${Number(index) + 1}}`
    return position === undefined ? "${ARGUMENTS}" : `\${${Number(position) + 1 - first}}`
  }
  // Among other text in single quotes, `$1` belongs to a program such as awk.
  const inSingleQuotes = (text: string) =>
    text.replaceAll(reference, (whole, index?: string, position?: string) =>
      position === undefined || text === `'${whole}'` ? `'"${variable(index, position)}"'` : whole,
    )
  const open: Array<string> = []
  let result = ""
  for (let at = 0; at < line.length;) {
    const inDoubleQuotes = open.at(-1) === '"'
    const literal = inDoubleQuotes ? undefined : /^(?:'[^']*'|#.*)/.exec(line.slice(at))?.[0]
    if (literal !== undefined && (literal.startsWith("'") || /(?:^|\s)$/.test(result))) {
      result += startsShell.test(result) ? literal : inSingleQuotes(literal)
      at += literal.length
      continue
    }
    piece.lastIndex = at
    const [whole = " ", index, position] = piece.exec(line) ?? []
    at += whole.length
    if (whole === (inDoubleQuotes ? '"' : ")")) open.pop()
    else if (whole === '"' || whole === "$(" || (whole === "(" && !inDoubleQuotes)) open.push(whole)
    if (index !== undefined) result += inDoubleQuotes ? variable(index) : `"${variable(index)}"`
    else result += position !== undefined && first === 0 ? variable(undefined, position) : whole
  }
  return result
}

export const withArguments = (line: string, all: string, words: ReadonlyArray<string>, first: number): string =>
  /\$\{?(ARGUMENTS|[\d@*#])/.test(line)
    ? `export ARGUMENTS=${quoted(all)}; set -- ${words.map(quoted).join(" ")}; ${withVariables(line, first)}`
    : line
