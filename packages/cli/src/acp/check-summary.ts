/** The file that a check leaves for scripts to read, and the logs that it points to. */
import { accessSync, constants, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { hostname } from "node:os"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { CheckReport } from "#internal/acp"
import { runProcess } from "#internal/processes"
import { CommandFailed, reasonOf } from "../exit.js"
import { plainJson, visibleText } from "../terminal/plain-text.js"

interface Run extends CheckReport {
  readonly started: Date
  readonly strict: boolean
  readonly repeat: number
}

const writing = (file: string, write: () => void) =>
  Effect.try({
    try: write,
    catch: (error) => new CommandFailed({ message: `Cannot write ${file}: ${reasonOf(error)}` }),
  })

const gitHead = Effect.map(runProcess(["git", "rev-parse", "HEAD"]), ({ stdout, failure }) =>
  failure ? null : String(stdout).trim(),
)

/** Finds a bad path before the check has run, rather than after. */
export const prepareSummary = (file: string) =>
  writing(file, () => {
    mkdirSync(dirname(file), { recursive: true })
    accessSync(dirname(file), constants.W_OK)
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error("it is not a regular file")
  })

export const writeSummary = (file: string, { started, stages, ...rest }: Run) =>
  Effect.flatMap(gitHead, (head) =>
    writing(file, () => {
      const runId = crypto.randomUUID()
      const finished = new Date()
      const logs = resolve(`${file}.logs`)
      mkdirSync(logs, { recursive: true })
      const summary = {
        schemaVersion: 1,
        runId,
        gitHead: head,
        host: hostname(),
        startedAt: started.toISOString(),
        finishedAt: finished.toISOString(),
        durationMs: finished.getTime() - started.getTime(),
        ...rest,
        stages: stages.map((stage) => {
          const log = join(logs, `${stage.index}-${stage.name}.log`)
          writeFileSync(log, `${visibleText(stage.log)}\n`, { mode: 0o600 })
          return { ...stage, log }
        }),
      }
      const draft = `${file}.${runId}.tmp`
      try {
        writeFileSync(draft, `${plainJson(summary, 2)}\n`, { flush: true })
        renameSync(draft, file)
      } finally {
        rmSync(draft, { force: true })
      }
    }),
  )
