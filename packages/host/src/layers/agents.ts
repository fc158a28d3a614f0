/** Builds the `Agents` service, with the text that follows every prompt: `AGENTS.md` or `CLAUDE.md`, and what the config names. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Cache from "effect/Cache"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Agents } from "keelson/engine"
import type { Config } from "../config/config.js"
import { expandHome, filesMatching, homeOf, projectFolders, userFolders } from "../config/discover.js"
import type { Env } from "../config/document.js"
import { readText } from "../config/text.js"
import { agentsWithBackends } from "./backends.js"

const filesFor = (patterns: ReadonlyArray<string>, env: Env, directory: string | undefined): ReadonlySet<string> => {
  const project = directory === undefined ? [] : projectFolders(directory)
  const first = (...files: ReadonlyArray<string>) => files.filter((file) => existsSync(file)).slice(0, 1)
  const user = first(
    ...userFolders(env).map((folder) => join(folder, "AGENTS.md")),
    join(homeOf(env), ".claude/CLAUDE.md"),
  )
  const local = project.flatMap((folder) => first(join(folder, "AGENTS.md"), join(folder, "CLAUDE.md")))
  const named = patterns.flatMap((pattern) =>
    [...userFolders(env), ...project].flatMap((folder) => filesMatching(folder, expandHome(pattern, env))),
  )
  return new Set([...user, ...local, ...named])
}

const skip = (error: { readonly message: string }) => Effect.logWarning(`Instructions left out: ${error.message}`)

const section = (file: string): Effect.Effect<string> =>
  readText(file).pipe(
    Effect.map((text) => text.trim() && `Instructions from ${file}:\n${text.trim()}`),
    Effect.catch((error) => Effect.as(skip(error), "")),
  )

const gather = (patterns: ReadonlyArray<string>, env: Env, directory: string | undefined): Effect.Effect<string> =>
  Effect.try(() => filesFor(patterns, env, directory)).pipe(
    Effect.flatMap((files) => Effect.forEach(files, section)),
    Effect.map((sections) => sections.filter((text) => text !== "").join("\n\n")),
    Effect.catch((error) => Effect.as(skip(error), "")),
  )

/** Instructions are asked for at every step, so a directory's are kept for a few seconds. */
export const agentsLayer = (config: Config, env: Env): Layer.Layer<Agents> =>
  Layer.effect(
    Agents,
    Effect.gen(function* () {
      const cache = yield* Cache.make({
        lookup: (directory: string | undefined) => gather(config.instructions, env, directory),
        capacity: 256,
        timeToLive: "5 seconds",
      })
      return { all: yield* agentsWithBackends(config, env), instructions: (directory) => Cache.get(cache, directory) }
    }),
  )
