/** Turns a rule's pattern, as people write it, into those that match what a tool presents. */
import { isAbsolute, join } from "node:path"
import type { PermissionRule } from "keelson/protocol"
import { expandHome, projectFolders } from "./discover.js"
import type { Env } from "./document.js"
import { plainSpaces } from "./text.js"

export interface Place {
  readonly directory: string
  readonly env: Env
}

/** In a glob, two stars and a slash also stand for no folder at all. */
const withoutFolders = (pattern: string): string => pattern.replace(/(^|\/)\*\*\//g, "$1")

/** Tools name a file from the working directory if it is inside, and in full otherwise. */
const filePatterns = (pattern: string, { directory }: Place): ReadonlyArray<string> => {
  const [root = directory] = projectFolders(directory)
  const tidy = pattern.replace(/^\.\//, "").replace(/\/$/, "/*")
  const full = isAbsolute(tidy) || tidy.startsWith("*") ? tidy : join(root, tidy)
  const inside = join(directory, "/")
  const forms = [tidy, full.startsWith(inside) ? full.slice(inside.length) : full]
  return [...forms, ...forms.map(withoutFolders)]
}

export const patternsOf = ({ permission, pattern, action }: PermissionRule, place: Place): ReadonlyArray<string> => {
  const written = plainSpaces(pattern)
  const expanded = expandHome(written, place.env)
  const isOpen = written.endsWith("*")
  switch (permission) {
    case "read":
    case "edit":
      return filePatterns(expanded, place)
    case "external_directory":
      return [isOpen ? expanded : join(expanded, "*")]
    case "bash":
      // Whoever denies `sudo` means with any arguments. Nothing is allowed more widely than it is written.
      return [written, expanded].map((command) => (action === "deny" && !isOpen ? `${command} *` : command))
    default:
      return [expanded]
  }
}
