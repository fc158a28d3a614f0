/** Where a path really leads, and what the permission rules must allow for it. */
import { lstatSync, readlinkSync } from "node:fs"
import { dirname, isAbsolute, join, parse, relative, sep } from "node:path"
import type { Access, CallSite } from "keelson/engine"
import { refusal } from "./define.js"

export interface Location {
  /** Absolute, with no symlinks. */
  readonly path: string
  /** Relative to the session's directory when inside it, else absolute. */
  readonly name: string
  readonly inside: boolean
}

const maxLinks = 40
const separators = sep === "/" ? "/" : /[\\/]/
const segmentsOf = (path: string) => path.slice(parse(path).root.length).split(separators).reverse()

/** Unlike `realpath`, this follows dangling links and accepts a path that does not exist yet. */
const canonical = (absolute: string): string => {
  const pending = segmentsOf(absolute)
  let resolved = parse(absolute).root
  let links = 0
  for (let segment = pending.pop(); segment !== undefined; segment = pending.pop()) {
    const next = join(resolved, segment)
    if (lstatSync(next, { throwIfNoEntry: false })?.isSymbolicLink()) {
      if (++links > maxLinks) throw refusal(`Too many levels of symbolic links: ${absolute}`)
      const target = readlinkSync(next)
      pending.push(...segmentsOf(target))
      if (isAbsolute(target)) resolved = parse(target).root
    } else resolved = next
  }
  return resolved
}

/** Joins without tidying, because `link/..` is the parent of the link's target. */
export const under = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path)

export const locate = (given: string, { directory }: CallSite): Location => {
  if (given.includes("\0")) throw refusal("A path cannot contain a NUL character.")
  if (directory === undefined || !isAbsolute(directory)) {
    if (!isAbsolute(given)) throw refusal(`This session has no directory, so give an absolute path, not "${given}".`)
    const path = canonical(given)
    return { path, name: path, inside: false }
  }
  const root = canonical(directory)
  const path = canonical(under(root, given))
  const name = relative(root, path)
  const inside = name !== ".." && !name.startsWith(`..${sep}`) && !isAbsolute(name)
  return { path, name: inside ? name || "." : path, inside }
}

/** Locates an optional argument that defaults to the session's directory. */
export const locateFolder = (field: string, given: string | undefined, call: CallSite): Location => {
  if (!given && call.directory === undefined)
    throw refusal(`This session has no directory, so give an absolute ${field}.`)
  return locate(given || ".", call)
}

export const externalAccess = ({ path, inside }: Location): ReadonlyArray<Access> => {
  if (inside) return []
  const folder = lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ? path : dirname(path)
  const patterns = [join(folder, "*")]
  return [
    { permission: "external_directory", patterns, always: patterns, metadata: { filepath: path, parentDir: folder } },
  ]
}

export const fileAccess = (permission: "read" | "edit", file: Location): ReadonlyArray<Access> => [
  ...externalAccess(file),
  { permission, patterns: [file.name], metadata: { filepath: file.path } },
]
