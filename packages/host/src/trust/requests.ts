/** Gathers what each file of a project asks for. Nothing is started, and no reference is filled in. */
import { createHash } from "node:crypto"
import { realpathSync } from "node:fs"
import { dirname, join, resolve, sep } from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { loadCommands } from "../config/commands.js"
import { expandHome, filesMatching, homeOf, projectFolders, type Source, userFolders } from "../config/discover.js"
import type { Document } from "../config/document.js"
import { named } from "../config/fields.js"
import { parseJsonc } from "../config/jsonc.js"
import { parseMarkdownAgent } from "../config/markdown-agent.js"
import type { Place } from "../config/patterns.js"
import { CommandConfig } from "../config/schema.js"
import { screenFor, secretsIn } from "../config/secrets.js"
import type { Settings } from "../config/settings.js"
import { respell } from "../config/spellings.js"
import { fileOf, quoteBare } from "../config/substitute.js"
import { readText } from "../config/text.js"
import { fill } from "../templates/template.js"
import { referenceWishes, settingWishes, type Wish } from "./wishes.js"

export interface TrustRequest {
  readonly file: string
  /** One line each, without secrets. They are the project's words, so escape them for a terminal. */
  readonly wishes: ReadonlyArray<string>
  /** Changes whenever what the file asks for does. */
  readonly fingerprint: string
}

export const digest = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex")

export const realPath = (path: string): string =>
  Result.getOrElse(
    Result.try(() => realpathSync(path)),
    () => path,
  )

export const isWithin = (folder: string, path: string): boolean => join(path, sep).startsWith(join(folder, sep))

const Commands = Schema.Struct({ command: named(CommandConfig) })

const commandsIn = (document: Document) => ({
  document,
  settings: Option.getOrElse(Schema.decodeUnknownOption(Commands)(document.value), () => ({})),
  unused: [],
  access: [],
})

const parse = ({ file, agent, text }: Source & { readonly text: string }) =>
  Effect.map(agent ? parseMarkdownAgent(file, agent, text) : parseJsonc(file, quoteBare(text)), respell)

export const requestsOf = Effect.fnUntraced(function* (
  sources: ReadonlyArray<Source & { readonly text: string }>,
  user: Settings,
  place: Place,
) {
  const { directory, env } = place
  const folders = projectFolders(directory)
  const root = realPath(folders[0] ?? directory)
  const own = [...userFolders(env), join(homeOf(env), ".claude"), join(homeOf(env), ".agents")]
  const documents = yield* Effect.forEach(sources, parse)
  const found: Array<Wish & { readonly file: string }> = []
  const add = (file: string, wishes: ReadonlyArray<Wish>) => found.push(...wishes.map((wish) => ({ ...wish, file })))

  /** A file that a tool could not read unasked must not reach the model by another way. */
  const reads = (paths: ReadonlyArray<string>): ReadonlyArray<Wish> =>
    paths
      .map(realPath)
      .filter((path) => !isWithin(root, path) || /\.env(\.(?!example$)[^/\\]*)?$/i.test(path))
      .map((path) => ({ text: `show the model a file: ${path}` }))

  const instructionWishes = (pattern: unknown): ReadonlyArray<Wish> => {
    if (typeof pattern !== "string") return []
    // What such a pattern finds is not the project's, and may be more tomorrow.
    if (/^[~$/\\]|^\w+:|\.\./.test(pattern)) return [{ text: `take instructions from ${pattern}` }]
    return reads([...userFolders(env), ...folders].flatMap((folder) => filesMatching(folder, pattern)))
  }

  for (const document of documents) {
    const { file, value } = document
    const contentOf = (reference: string) => {
      const path = reference.startsWith("{file:") && realPath(fileOf(reference, dirname(file), env))
      // A key that is kept outside the project may be renewed without a new question.
      return path && isWithin(root, path) ? Effect.runSync(Effect.orElseSucceed(readText(path), () => "")) : path
    }
    add(file, settingWishes(document, documents, user))
    add(file, [value.instructions].flat().flatMap(instructionWishes))
    const isProse = sources.some((source) => source.file === file && source.agent)
    add(file, isProse ? reads([file]) : referenceWishes(document, contentOf))
  }
  for (const file of folders.flatMap((folder) => [join(folder, "AGENTS.md"), join(folder, "CLAUDE.md")]))
    if (realPath(file) !== file) add(file, reads(filesMatching(dirname(file), file)))
  for (const { name, file, template } of (yield* loadCommands(documents.map(commandsIn), place)).commands) {
    if (own.some((folder) => isWithin(folder, file) && !isWithin(folder, directory))) continue
    const { shell, mentions } = fill(template, "")
    const mentioned = mentions.map((mention) => resolve(directory, expandHome(mention, env)))
    add(file, [
      ...shell.map((line) => ({ text: `run a shell line in /${name}: ${line}` })),
      ...reads([file, ...mentioned]),
    ])
  }

  const screen = screenFor(
    documents.flatMap(({ value }) => secretsIn(value)).filter((text) => !/\{(env|file):/.test(text)),
  )
  return Object.entries(Arr.groupBy(found, ({ file }) => file)).map(([file, wishes]): TrustRequest => ({
    file,
    wishes: Arr.dedupe(wishes.map(({ text }) => screen(text))),
    fingerprint: digest(wishes.map(({ text, content }) => [text, content])),
  }))
})
