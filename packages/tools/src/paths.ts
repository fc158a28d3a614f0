/** Where a path really leads, and what the permission rules must allow for it. */
import { readlinkSync } from "node:fs"
import { basename, dirname, isAbsolute, join, parse, relative, sep } from "node:path"
import type { Access, CallSite } from "keelson/engine"
import type { Metadata } from "keelson/protocol"
import { refusal } from "./define.js"
import { isProtected } from "./protected.js"
import { entryAt, isFolder, meantPath } from "./spelling.js"

export interface Location {
  /** Absolute, with no symlinks. */
  readonly path: string
  /** Relative to the session's directory when inside it, else absolute. */
  readonly name: string
  readonly inside: boolean
  /** The session's directory, with no symlinks. */
  readonly root?: string | undefined
  /** The name of the symlink by which a file was reached. */
  readonly link?: string
}

const maxLinks = 40
const separators = sep === "/" ? "/" : /[\\/]/
const segmentsOf = (path: string) => path.slice(parse(path).root.length).split(separators).reverse()

/**
 * Unlike `realpath`, this follows dangling links and accepts a path that does not exist yet. `known` is a folder that has
 * just been resolved, and is not looked at again.
 */
export const canonical = (absolute: string, known?: string): string => {
  const isBelow = known !== undefined && absolute.startsWith(known + sep)
  const pending = segmentsOf(isBelow ? absolute.slice(known.length) : absolute)
  let resolved = isBelow ? known : parse(absolute).root
  let links = 0
  for (let segment = pending.pop(); segment !== undefined; segment = pending.pop()) {
    const next = join(resolved, segment)
    if (entryAt(next)?.isSymbolicLink()) {
      if (++links > maxLinks) throw refusal(`Too many levels of symbolic links: ${absolute}`)
      const target = readlinkSync(next)
      pending.push(...segmentsOf(target))
      if (isAbsolute(target)) resolved = parse(target).root
    } else resolved = next
  }
  return resolved
}

/** A project that has moved must not be made again by the next write. */
export const projectOf = ({ directory }: CallSite): string | undefined => {
  if (directory === undefined || !isAbsolute(directory)) return undefined
  const root = canonical(directory)
  if (isFolder(root)) return root
  throw refusal(
    `This session's directory, ${directory}, no longer exists. If the project has moved, move it back or start a session in its new place.`,
  )
}

const within = (root: string | undefined, path: string): Location => {
  const name = root === undefined ? path : relative(root, path)
  const inside = name !== ".." && !name.startsWith(`..${sep}`) && !isAbsolute(name)
  return { path, name: inside ? name || "." : path, inside, root }
}

const entryIn = (root: string | undefined, absolute: string): Location =>
  within(root, join(canonical(dirname(absolute), root), basename(absolute)))

const targetIn = (root: string | undefined, absolute: string): Location => {
  const target = within(root, canonical(absolute, root))
  const isLinked = target.path !== absolute && entryAt(absolute)?.isSymbolicLink() && entryAt(target.path)?.isFile()
  return isLinked ? { ...target, link: entryIn(root, absolute).name } : target
}

/** The entry that an absolute path names, even if that is a symlink. */
export const locateEntry = (absolute: string, call: CallSite): Location => entryIn(projectOf(call), absolute)

/** Takes an absolute path to the letter, as the system does. */
export const locateExactly = (absolute: string, call: CallSite): Location => targetIn(projectOf(call), absolute)

export const locate = (given: string, call: CallSite): Location => {
  if (given.includes("\0")) throw refusal("A path cannot contain a NUL character.")
  const root = projectOf(call)
  const path = meantPath(given, root)
  if (path === undefined) throw refusal(`This session has no directory, so give an absolute path, not "${given}".`)
  return targetIn(root, path)
}

/** Locates an optional argument that defaults to the session's directory. */
export const locateFolder = (field: string, given: string | undefined, call: CallSite): Location => {
  if (!given && call.directory === undefined)
    throw refusal(`This session has no directory, so give an absolute ${field}.`)
  return locate(given || ".", call)
}

/** `write` is whatever may change something. */
export type Use = "read" | "write"

const outsideAccess = ({ path, inside }: Location, access: Use, more?: Metadata): ReadonlyArray<Access> => {
  if (inside) return []
  const folder = entryAt(path)?.isDirectory() ? path : dirname(path)
  const patterns = [join(folder, "*")]
  const metadata = { filepath: path, parentDir: folder, access, ...more }
  return [{ permission: "external_directory", patterns, always: patterns, metadata }]
}

const uses = { read: "read", edit: "write" } as const

/** A rule for `.env` holds both for a link to that file and for a link by that name. */
export const namedAccess = (
  permission: "read" | "edit",
  file: Location,
  more: Metadata = {},
): ReadonlyArray<Access> => {
  const mark = permission === "edit" && isProtected(file, canonical) ? { protected: true } : undefined
  return [file.name, ...(file.link === undefined ? [] : [file.link])].map((name) => ({
    permission,
    patterns: [name],
    metadata: { filepath: file.path, access: uses[permission], ...more, ...mark },
  }))
}

/** For a path whose use the rules for `read` and `edit` do not judge, unless it is a protected one that may change. */
export const externalAccess = (file: Location, access: Use): ReadonlyArray<Access> => [
  ...outsideAccess(file, access),
  ...(access === "write" && file.path !== file.root && isProtected(file, canonical) ? namedAccess("edit", file) : []),
]

export const fileAccess = (permission: "read" | "edit", file: Location, more?: Metadata): ReadonlyArray<Access> => [
  ...outsideAccess(file, uses[permission], more),
  ...namedAccess(permission, file, more),
]
