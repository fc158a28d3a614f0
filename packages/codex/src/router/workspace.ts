/** The router's only contact with the disk. It reads, and never writes. */
import { lstat, readFile, realpath } from "node:fs/promises"
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path"
import * as Effect from "effect/Effect"
import { type Fields, isFields, objectsOf, parseFields } from "./json.js"
import { EditRefused, refuse } from "./patch.js"

const maxFileBytes = 2 * 1024 * 1024
const metadataKey = "x-codex-turn-metadata"
const entities: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }

const onDisk = <A>(action: () => Promise<A>) =>
  Effect.tryPromise({
    try: action,
    catch: (error) => (isFields(error) && typeof error.code === "string" ? error.code : "unknown error"),
  })

/** Undefined unless the path is absolute and names a directory. */
export const canonicalDirectory = (path: string | undefined): Effect.Effect<string | undefined> =>
  onDisk(async () => {
    if (path === undefined || !isAbsolute(path)) return undefined
    const real = await realpath(path)
    return (await lstat(real)).isDirectory() ? real : undefined
  }).pipe(Effect.orElseSucceed(() => undefined))

/** Only a part that is itself an environment context counts, not a tool's output or a prompt that quotes one. */
const statedCwd = (body: Fields) =>
  objectsOf(body.input)
    .filter(({ role }) => role === "user" || role === "developer")
    .flatMap(({ content }) => (typeof content === "string" ? [content] : objectsOf(content).map(({ text }) => text)))
    .flatMap((text) => /^\s*<environment_context>[^]*?<cwd>([^<]*)<\/cwd>/.exec(String(text))?.[1] ?? [])
    .at(-1)
    ?.replace(/&(\w+);/g, (entity, name: string) => entities[name] ?? entity)

const statedWorkspace = (body: Fields, headers: Headers) => {
  const inBody = isFields(body.client_metadata) ? body.client_metadata[metadataKey] : undefined
  const workspaces = parseFields(headers.get(metadataKey) ?? inBody)?.workspaces
  const paths = isFields(workspaces) ? Object.keys(workspaces) : []
  return paths.length === 1 ? paths[0] : undefined
}

/** A cwd that is stated but unusable gives none: under the workspace, the same relative path is another file. */
export const baseDirectory = (body: Fields, headers: Headers) =>
  canonicalDirectory(statedCwd(body) ?? statedWorkspace(body, headers))

/** Follows links in as much of the path as exists. */
const canonical = async (path: string): Promise<string> => {
  const missing: Array<string> = []
  for (let head = path; head !== dirname(head); head = dirname(head)) {
    const real = await realpath(head).catch(() => undefined)
    if (real !== undefined) return join(real, ...missing)
    missing.unshift(basename(head))
  }
  return path
}

const contains = (root: string, path: string) => {
  const way = relative(root, path)
  return way.split(sep)[0] !== ".." && !isAbsolute(way)
}

export interface Workspace {
  readonly base: string | undefined
  /** Canonical. With none, any file may be read. */
  readonly roots: ReadonlyArray<string>
}

export const locate = Effect.fnUntraced(function* (path: string, { base, roots }: Workspace) {
  if (path === "" || path.length > 4096 || path.endsWith("/")) return yield* refuse("path must name a file.")
  const from = isAbsolute(path) ? sep : base
  if (from === undefined) return yield* refuse("This turn has no known working directory. Give an absolute path.")
  const real = yield* Effect.promise(() => canonical(resolve(from, path)))
  if (roots.length > 0 && !roots.some((root) => contains(root, real))) {
    return yield* refuse("The path is outside the roots that the router may read.")
  }
  return real
})

/** Undefined if nothing is there. */
export const readText = Effect.fnUntraced(
  function* (path: string) {
    const stats = yield* onDisk(() => lstat(path))
    if (!stats.isFile()) return yield* refuse("The path exists, but is not a regular file.")
    if (stats.size > maxFileBytes) return yield* refuse("The file is larger than 2 MiB. Use the shell.")
    const bytes = yield* onDisk(() => readFile(path))
    return yield* Effect.try({
      try: (): string | undefined => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes),
      catch: () => new EditRefused({ message: "The file is not UTF-8 text." }),
    })
  },
  Effect.catch((error) => {
    if (error === "ENOENT") return Effect.undefined
    return typeof error === "string" ? refuse(`The file cannot be read (${error}).`) : Effect.fail(error)
  }),
)
