/** Lists the files of a tree in name order, as Git would see them. It follows no symlinks. */
import { type Dirent, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join, relative, sep } from "node:path"
import * as IgnoreFile from "effect/IgnoreFile"
import * as PathFilter from "effect/PathFilter"

type Rules = PathFilter.PathFilter

export const slashed = (path: string): string => path.replaceAll(sep, "/")

/** One unreadable file or folder should not fail a search. */
export const orSkip = <A>(read: () => A): A | undefined => {
  try {
    return read()
  } catch {
    return undefined
  }
}

const noRules = IgnoreFile.gitignore("")

const addRules = (rules: Rules, file: string, scope: string): Rules => {
  const source = orSkip(() => (lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : ""))
  return source ? PathFilter.concat(rules, IgnoreFile.gitignore(source, scope ? { scope } : {})) : rules
}

const repositoryOf = (folder: string): string | undefined => {
  if (existsSync(join(folder, ".git"))) return folder
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder))
}

/** The rules that reach `folder` from above. */
const inheritedRules = (top: string, folder: string): Rules => {
  if (folder === top) return addRules(noRules, join(top, ".git/info/exclude"), "")
  const parent = dirname(folder)
  return addRules(inheritedRules(top, parent), join(parent, ".gitignore"), slashed(relative(top, parent)))
}

const byName = (a: Dirent, b: Dirent) => (a.name < b.name ? -1 : 1)

const withOwnRules = (inherited: Rules, folder: string, scope: string) =>
  addRules(inherited, join(folder, ".gitignore"), scope)

function* descend(folder: string, scope: string, rules: Rules): Generator<string> {
  for (const entry of orSkip(() => readdirSync(folder, { withFileTypes: true }))?.sort(byName) ?? []) {
    const name = scope ? `${scope}/${entry.name}` : entry.name
    const path = join(folder, entry.name)
    const directory = entry.isDirectory()
    if (entry.name === ".git" || PathFilter.excludes(rules, name, { directory })) continue
    if (entry.isFile()) yield path
    if (!directory) continue
    // A repository inside another has only its own rules.
    if (existsSync(join(path, ".git"))) yield* descend(path, "", withOwnRules(inheritedRules(path, path), path, ""))
    else yield* descend(path, name, withOwnRules(rules, path, name))
  }
}

/** Only a rule for everything in a folder, such as `*` or `build/*`, matches this name. */
const anyName = "\u0001"

/** An ignored folder is searched when it is the root: it was asked for by name. So is one whose whole content is ignored. */
export const filesUnder = (root: string, project: string): Iterable<string> => {
  const top = repositoryOf(root) ?? project
  const scope = slashed(relative(top, root))
  const rules = withOwnRules(inheritedRules(top, root), root, scope)
  const ignored =
    scope !== "" &&
    (PathFilter.excludes(rules, scope, { directory: true }) || PathFilter.excludes(rules, `${scope}/${anyName}`))
  if (!ignored) return descend(root, scope, rules)
  const own = withOwnRules(noRules, root, "")
  return descend(root, "", PathFilter.excludes(own, anyName) ? noRules : own)
}
