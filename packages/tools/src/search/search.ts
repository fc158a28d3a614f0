/** Runs a search in a process of its own, because nothing less can stop a regular expression that backtracks. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { dirname, extname } from "node:path"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import * as Schema from "effect/Schema"
import { attempt, attemptAsync, refusal } from "../define.js"
import type { Query } from "./scan.js"

const timeoutSeconds = 30

/** Found from the package's entry, because this module's own URL means nothing once it is bundled or compiled. */
const entryFile = (): string => {
  const index = import.meta.resolve("keelson/tools")
  return fileURLToPath(new URL(`search/main${extname(index)}`, index))
}

const decodeFound = Schema.decodeUnknownSync(
  Schema.fromJsonString(Schema.Struct({ lines: Schema.Array(Schema.String), truncated: Schema.Boolean })),
)

/** Not Effect's `ChildProcess`, whose spawner would be loaded at every start. */
const start = (query: Query) => {
  const entry = entryFile()
  // Bun would load the bunfig.toml and .env of the folder that it starts in, so that is never the user's.
  const child = spawn(process.execPath, [entry], {
    cwd: dirname(entry),
    env: {},
    stdio: "pipe",
  })
  // A process that ends before it has read this says why by its exit.
  child.stdin.on("error", constVoid).end(JSON.stringify(query))
  return { child, ended: Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]) }
}

export const search = (query: Query) =>
  Effect.acquireUseRelease(
    attempt(() => start(query)),
    ({ child, ended }) =>
      attemptAsync(async () => {
        const [answer, complaint] = await ended
        if (child.exitCode !== 0) throw refusal(`The search failed: ${complaint || child.signalCode}`)
        return decodeFound(answer)
      }),
    ({ child, ended }) =>
      Effect.promise(() => {
        child.kill("SIGKILL")
        return Promise.allSettled([ended])
      }),
  ).pipe(
    Effect.timeoutOrElse({
      duration: timeoutSeconds * 1000,
      orElse: () =>
        Effect.fail(
          refusal(`The search was stopped after ${timeoutSeconds} s. Narrow the path or simplify the pattern.`),
        ),
    }),
  )
