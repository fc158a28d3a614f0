/** What a person or a model means by a path, which is not always the name that the system knows. */
import { lstatSync, readdirSync } from "node:fs"
import { homedir, userInfo } from "node:os"
import { isAbsolute, join, parse, sep } from "node:path"
import { fileURLToPath } from "node:url"
import { refusal } from "./define.js"

/** Joins without tidying, because `link/..` is the parent of the link's target. */
export const under = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path)

/** Undefined for whatever cannot be looked at. The call that opens it says why. */
export const entryAt = (path: string) => {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

export const withHome = (path: string): string =>
  path.replace(/^(?:~([\w.-]*)|\$HOME|\$\{HOME\})(?=\/|$)/, (written, user?: string) =>
    user && user !== userInfo().username ? written : process.env.HOME || homedir(),
  )

const expanded = (path: string): string => (/^file:\//i.test(path) ? fileURLToPath(path) : withHome(path))

/** macOS puts a narrow space in a screenshot's name, curls apostrophes and splits accents. Models type the plain ones. */
const plain = (name: string): string =>
  name
    .normalize("NFC")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[‘’]/g, "'")

const lookAlike = (folder: string, name: string): string => {
  if (!/[^!-&(-~]/.test(name) || entryAt(under(folder, name)) || !entryAt(folder + sep)?.isDirectory()) return name
  const [only = name, ...others] = readdirSync(folder).filter((entry) => plain(entry) === plain(name))
  if (others.length > 0) throw refusal(`Several names in ${folder} look like "${name}". List the folder and copy one.`)
  return only
}

const onDisk = (absolute: string): string => {
  const { root } = parse(absolute)
  const names = absolute.slice(root.length).split(sep)
  return names.reduce((folder, name) => (folder === root ? root : folder + sep) + lookAlike(folder, name), root)
}

/** Tried in turn when the path as written does not exist. */
const readings: ReadonlyArray<(path: string) => string> = [
  (path) => path,
  // Dragged into a terminal.
  (path) => path.replace(/^(["'])(.+)\1$/, "$2"),
  (path) => path.replace(/\\([^\w/])/g, "$1"),
  // Mentioned in a prompt.
  (path) => path.replace(/^@/, ""),
  (path) => path.replaceAll("\\", "/"),
]

/** Nothing by such a name should be created. */
const foreign: ReadonlyArray<readonly [RegExp, string]> = [
  [/^~[\w.-]+\//, "begins with another user's home"],
  [/^[a-z][a-z\d+]+:\/\//i, "is a URL"],
  [/^[a-z]:[\\/]/i, "is a Windows path"],
]

/** Gives an absolute path, or undefined for a relative one with no folder to start from. */
export const meantPath = (given: string, folder: string | undefined): string | undefined => {
  const absolute = (path: string) => (isAbsolute(path) ? path : folder && under(folder, path))
  const tidy = expanded(given.trim())
  for (const reading of [expanded(given), ...readings.map((read) => expanded(read(tidy)))]) {
    const path = absolute(reading)
    if (path && entryAt(path)) return path
    const found = path && onDisk(path)
    if (found && entryAt(found)) return found
  }
  const fault = isAbsolute(tidy) ? undefined : foreign.find(([form]) => form.test(tidy))?.[1]
  if (fault) throw refusal(`"${given}" ${fault}. Give an absolute path on this machine, or a relative one.`)
  const path = absolute(tidy)
  return path && onDisk(path)
}

export const isFolder = (path: string): boolean => entryAt(join(path, sep))?.isDirectory() === true
