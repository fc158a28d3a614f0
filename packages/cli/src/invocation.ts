/** How to call this copy of keelson from another shell, for hints that work when pasted. */
import { existsSync, realpathSync } from "node:fs"
import { delimiter, join } from "node:path"
import { packageFile } from "./package-file.js"

export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`

export const invocation = (): string => {
  const launcher = packageFile("bin/keelson.mjs")
  // npm and npx put these folders on the PATH of their own children only.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"))
  const found = folders.map((folder) => join(folder, "keelson")).find(existsSync)
  return found !== undefined && realpathSync(found) === launcher ? "keelson" : `node ${shellWord(launcher)}`
}
