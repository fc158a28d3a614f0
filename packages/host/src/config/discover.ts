/** Finds the files that configure a directory, from the farthest to the nearest. */
import { existsSync, globSync, readdirSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, isAbsolute, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { ConfigError, Env } from "./document.js"
import { unreadable } from "./text.js"

export interface Source {
  readonly file: string
  /** False for the user's own files. */
  readonly ofProject: boolean
  /** Set for a Markdown agent. */
  readonly agent?: { readonly name: string; readonly mode?: "primary" }
}

export const homeOf = (env: Env): string => env.HOME || env.USERPROFILE || homedir()

export const expandHome = (path: string, env: Env): string =>
  path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => homeOf(env))

/** keelson's own folder, then OpenCode's. */
export const userFolders = (env: Env): readonly [string, string] => {
  const base =
    env.XDG_CONFIG_HOME && isAbsolute(env.XDG_CONFIG_HOME) ? env.XDG_CONFIG_HOME : join(homeOf(env), ".config")
  return [join(base, "keelson"), join(base, "opencode")]
}

/** From the repository's root down to the directory. Outside a repository a parent may be anyone's, so none is read. */
export const projectFolders = (directory: string): ReadonlyArray<string> => {
  const folders: Array<string> = []
  for (let folder = resolve(directory); folder !== folders[0]; folder = dirname(folder)) {
    folders.unshift(folder)
    if (existsSync(join(folder, ".git"))) return folders
  }
  return [resolve(directory)]
}

const configFiles = (stems: ReadonlyArray<string>): ReadonlyArray<string> =>
  stems.flatMap((stem) => [`${stem}.json`, `${stem}.jsonc`]).filter((file) => existsSync(file))

/** Editors and archivers leave hidden files such as `.#review.md` and `._review.md`. */
const isMarkdown = (name: string): boolean => /\.md$/i.test(name) && !/(^|\/)\./.test(name)

/** Each is named by its path below the folder. */
export const markdownFiles = (
  folder: string,
): Effect.Effect<ReadonlyArray<{ readonly name: string; readonly file: string }>, ConfigError> =>
  Effect.try({
    try: () =>
      (existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [])
        .map((name) => name.replaceAll("\\", "/"))
        .filter(isMarkdown)
        .toSorted()
        .map((name) => ({ file: join(folder, name), name: name.slice(0, -".md".length) })),
    catch: (error) => unreadable(folder, error),
  })

const agentFiles = (folder: string, defaults: { readonly mode?: "primary" }) =>
  Effect.map(markdownFiles(folder), (files) => files.map(({ file, name }) => ({ file, agent: { name, ...defaults } })))

const agentFolders = [
  ["agent", {}],
  ["agents", {}],
  ["mode", { mode: "primary" }],
  ["modes", { mode: "primary" }],
] as const

/** One level of config. keelson's files stand in for OpenCode's, but agents come from every folder. */
interface Level {
  readonly own: ReadonlyArray<string>
  readonly opencode: ReadonlyArray<string>
  readonly folders: ReadonlyArray<string>
}

const levelsOf = (directory: string, env: Env): ReadonlyArray<Level> => {
  const [own, opencode] = userFolders(env)
  const user = {
    own: [join(opencode, "keelson"), join(own, "opencode"), join(own, "keelson")],
    opencode: [join(opencode, "config"), join(opencode, "opencode")],
    folders: [opencode, own],
  }
  const project = projectFolders(directory).map((folder) => {
    const within = (...names: ReadonlyArray<string>) => names.map((name) => join(folder, name))
    return {
      own: within("keelson", ".keelson/keelson"),
      opencode: within("opencode", ".opencode/opencode"),
      folders: within(".opencode", ".keelson"),
    }
  })
  return [user, ...project]
}

export const discover = Effect.fnUntraced(function* (directory: string, env: Env) {
  const sources: Array<Source> = []
  const passedOver: Array<string> = []
  for (const [index, level] of levelsOf(directory, env).entries()) {
    const ofProject = index > 0
    const [own, opencode] = [configFiles(level.own), configFiles(level.opencode)]
    sources.push(...(own.length > 0 ? own : opencode).map((file) => ({ file, ofProject })))
    if (own.length > 0) passedOver.push(...opencode)
    for (const folder of level.folders) {
      for (const [name, defaults] of agentFolders)
        sources.push(...(yield* agentFiles(join(folder, name), defaults)).map((one) => ({ ...one, ofProject })))
    }
  }
  return { sources, passedOver }
})

export const filesMatching = (folder: string, pattern: string): ReadonlyArray<string> => {
  if (existsSync(resolve(folder, pattern))) return [resolve(folder, pattern)]
  if (!/[*?[{]/.test(pattern)) return []
  return globSync(pattern, { cwd: folder, exclude: ["**/node_modules/**"] })
    .map((file) => resolve(folder, file))
    .toSorted()
}
