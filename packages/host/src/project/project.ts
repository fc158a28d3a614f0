/** What a server may show of this machine: its files, its repository and the configured commands. */
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Cache from "effect/Cache"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { runProcess } from "#internal/processes"
import { InvalidInput } from "keelson/protocol"
import type { Project } from "keelson/server"
import { bestPaths, listPaths } from "#internal/tools"
import type { Config } from "../config/config.js"
import { projectFolders } from "../config/discover.js"
import type { Env } from "../config/document.js"
import { screenFor } from "../config/secrets.js"
import { toolEnv } from "../layers/tool-env.js"
import { commandsForPeople, makeExpand } from "./expand.js"
import { placeholdersIn } from "../templates/template.js"

/** Nothing if the head is detached, or Git is not installed. */
const branchIn = (cwd: string, env: Env) =>
  Effect.map(runProcess(["git", "branch", "--show-current"], { cwd, env, timeout: 5000 }), ({ stdout }) =>
    String(stdout).trim(),
  )

export const makeProject = Effect.fnUntraced(function* (config: Config, env: Env): Effect.fn.Return<Project> {
  const walks = yield* Semaphore.make(2)
  // A search comes with every key that is pressed.
  const listings = yield* Cache.make({
    lookup: (directory: string) => walks.withPermit(listPaths(directory)),
    capacity: 4,
    timeToLive: "3 seconds",
  })
  const screen = screenFor(config.secrets)
  return {
    findFiles: ({ directory, query, type, limit }) =>
      Effect.mapBoth(Cache.get(listings, directory), {
        onFailure: ({ message }) => new InvalidInput({ message: `directory: ${message}` }),
        onSuccess: (paths) =>
          bestPaths(type ? paths.filter((path) => path.endsWith("/") === (type === "directory")) : paths, query, limit),
      }),
    repository: Effect.fnUntraced(function* (directory) {
      const [root = directory] = projectFolders(directory)
      if (!existsSync(join(root, ".git"))) return undefined
      const branch = yield* branchIn(root, toolEnv(env, config.secrets))
      return branch ? { root, branch } : { root }
    }),
    commands: Array.from(commandsForPeople(config).values(), (command) => {
      const { name, description, source, agent, model, subtask, template, hint } = command
      const hints = hint === undefined ? placeholdersIn(template) : [hint]
      const texts = { description: description && screen(description), template: screen(template) }
      return { name, source, agent, model, subtask, hints, ...texts }
    }).toSorted((a, b) => (a.name < b.name ? -1 : 1)),
    expand: makeExpand(config, env),
  }
})
