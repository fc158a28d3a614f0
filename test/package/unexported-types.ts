/** Finds the types that a public declaration names and that no subpath exports. It reads the declarations that tsc emits. */
import { existsSync, readFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"

interface Declaration {
  readonly file: string
  readonly name: string
  readonly isType: boolean
  readonly text: string
}

/** tsc starts each statement at the margin, and indents the rest of it. */
const statementsOf = (file: string): ReadonlyArray<string> =>
  readFileSync(file, "utf8")
    .replace(/\/\*\*[^]*?\*\//g, "")
    .split(/\n(?=[a-z])/)
    .map((statement) => statement.trim())

const sibling = (file: string, path: string) => join(dirname(file), path.replace(/\.js$/, ".d.ts"))

const declaredIn = (file: string): ReadonlyArray<Declaration> =>
  statementsOf(file).flatMap((text) => {
    const [, kind, name] = /^(?:export )?(?:declare )?(interface|type|class|const|function) (\w+)/.exec(text) ?? []
    return name ? [{ file, name, isType: kind !== "const" && kind !== "function", text }] : []
  })

/** What a file imports or re-exports from the files beside it, by its name there. */
const linkedBy = (file: string, keyword: "import" | "export"): ReadonlyArray<readonly [string, Declaration]> =>
  statementsOf(file).flatMap((text) => {
    const [, names = "", path] = new RegExp(`^${keyword} (?:type )?([*{].*) from "(\\..*)"`).exec(text) ?? []
    if (!path) return []
    const offered = exportsOf(sibling(file, path))
    if (names.startsWith("*")) return offered
    return [...names.matchAll(/(\w+)(?: as (\w+))?(?=,| })/g)].flatMap(([, name = "", alias = name]) =>
      offered.filter(([each]) => each === name).map(([, declaration]) => [alias, declaration] as const),
    )
  })

const byName = (declaration: Declaration) => [declaration.name, declaration] as const

const exportsOf = (file: string): ReadonlyArray<readonly [string, Declaration]> => [
  ...declaredIn(file)
    .filter(({ text }) => text.startsWith("export "))
    .map(byName),
  ...linkedBy(file, "export"),
]

const typesNamedBy = ({ file, text }: Declaration): ReadonlyArray<Declaration> => {
  // A base needs no name of its own, since its members are reached through the interface that extends it.
  const code = text.replace(/"[^"\n]*"/g, "").replace(/^(export interface \w+) extends [^{]*/, "$1 ")
  const inScope = [...declaredIn(file).map(byName), ...linkedBy(file, "import")]
  const inline = [...text.matchAll(/import\("(\.[^"]*)"\)\.(\w+)/g)].flatMap(([, path = "", name]) =>
    exportsOf(sibling(file, path)).filter(([each]) => each === name),
  )
  const named = inScope.filter(([name]) => new RegExp(`(?<![.\\w]|typeof )${name}\\b(?!\\??:)`).test(code))
  return [...named, ...inline].map(([, declaration]) => declaration).filter(({ isType }) => isType)
}

const label = (folder: string, { file, name }: Declaration) => `${name} in ${relative(folder, file)}`

/** `entries` are the index files of the package's subpaths, within `folder`. */
const publicIn = (folder: string, entries: ReadonlyArray<string>): ReadonlyArray<Declaration> =>
  entries
    .map((entry) => join(folder, entry))
    .filter(existsSync)
    .flatMap(exportsOf)
    .map(([, declaration]) => declaration)

export const unexportedTypes = (folder: string, entries: ReadonlyArray<string>): ReadonlyArray<string> => {
  const exported = publicIn(folder, entries)
  const known = new Set(exported.map((each) => label(folder, each)))
  return [...new Set(exported.flatMap(typesNamedBy).map((each) => label(folder, each)))].filter(
    (type) => !known.has(type),
  )
}

/** The values beside a declaration that it takes its type from. tsc moves a class's base into one. */
const sourcesOf = ({ file, text }: Declaration): ReadonlyArray<Declaration> =>
  declaredIn(file).filter(({ name, isType }) => !isType && new RegExp(`(typeof|extends) ${name}\\b`).test(text))

/** Public values whose inferred type takes more than `lines` lines. A schema is left out: its type is its fields. */
export const spelledOutTypes = (
  folder: string,
  entries: ReadonlyArray<string>,
  lines: number,
): ReadonlyArray<string> => {
  const long = publicIn(folder, entries)
    .flatMap((each) => [each, ...sourcesOf(each)])
    .filter(
      ({ text }) => /^(export )?declare (const|function|class)/.test(text) && !/\bSchema\.(Struct|Union)</.test(text),
    )
    .filter(({ text }) => text.split("\n").length > lines)
  return [...new Set(long.map((each) => `${label(folder, each)}: ${each.text.split("\n").length} lines`))]
}
