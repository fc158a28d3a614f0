/** Finds an AI SDK provider package among those that the project has installed. */
import { existsSync } from "node:fs"
import { dirname, join, resolve } from "node:path"

/** The package in `npm`, which may go on to a subpath. A path or a URL names none. */
export const packageName = (npm: string): string | undefined =>
  /^((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:\/\w[\w.-]*)*$/.exec(npm)?.[1]

/** The folder whose `node_modules` holds it. Bun's own resolver is not asked, since it may download what is missing. */
export const installedIn = (directory: string, npm: string): string | undefined => {
  const [name, folder] = [packageName(npm), resolve(directory)]
  if (name === undefined) return undefined
  if (existsSync(join(folder, "node_modules", name, "package.json"))) return folder
  return dirname(folder) === folder ? undefined : installedIn(dirname(folder), npm)
}
