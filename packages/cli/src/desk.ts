/** Copies the support desk out of the package unless it is there already, and runs its own npm commands. */
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { runProcess, startProcess } from "#internal/processes"
import { CommandFailed, reasonOf } from "./exit.js"
import { packageFile } from "./package-file.js"
import { listenForStop } from "./signals.js"
import { printError } from "./terminal/output.js"
import { plainLine } from "./terminal/plain-text.js"

/** npm leaves every .gitignore out of a package. */
const ignored = "node_modules\n.next\nnext-env.d.ts\ndesk.db*\npayments.jsonl\n"
const stopWithinMs = 20_000

const failed = (message: string) => new CommandFailed({ message })

/** The desk runs on the PATH's Node, whatever runs this command. */
const checkNode = Effect.gen(function* () {
  const version = String((yield* runProcess(["node", "--version"])).stdout).trim()
  const [major = 0, minor = 0] = version.slice(1).split(".").map(Number)
  if (major >= 24 || (major === 22 && minor >= 18)) return
  return yield* failed(`The desk needs Node 22.18, or 24 or later, and the PATH has ${version || "none"}.`)
})

const findsKeelson = (folder: string): boolean =>
  existsSync(join(folder, "node_modules/keelson")) || (dirname(folder) !== folder && findsKeelson(dirname(folder)))

const isDesk = (folder: string) =>
  ["package.json", "desk.ts", "next.config.mjs"].every((name) => existsSync(join(folder, name)))

const copyTo = (folder: string) =>
  Effect.try({
    try: () => {
      if (existsSync(folder) && readdirSync(folder).length > 0) throw new Error("it holds other files")
      cpSync(packageFile("examples/support-desk"), folder, { recursive: true, force: false })
      writeFileSync(join(folder, ".gitignore"), ignored)
    },
    catch: (error) => failed(`Cannot copy the desk to ${folder}: ${reasonOf(error)}. Name a new or empty folder.`),
  })

/** Interrupting it stops all that npm has started. */
const npm = Effect.fnUntraced(function* (cwd: string, args: ReadonlyArray<string>, advice: string) {
  // npx tells its children where the project is, and a nested npm would believe it.
  const variables = Object.entries(process.env).filter(([name]) => !/^npm_(package_|config_local_prefix)/i.test(name))
  const { child, exited } = yield* Effect.acquireRelease(
    Effect.tryPromise({
      try: () => startProcess(["npm", ...args], { cwd, env: Object.fromEntries(variables) }),
      catch: (error) => failed(`Cannot run npm: ${reasonOf(error)}`),
    }),
    ({ stop }) => Effect.promise(() => stop(0, stopWithinMs)),
  )
  child.stdout.pipe(process.stdout)
  child.stderr.pipe(process.stderr)
  yield* Effect.promise(() => exited)
  if (child.exitCode !== 0) return yield* failed(`npm ${args[0]} failed in ${cwd}. ${advice}`)
}, Effect.scoped)

export const startDesk = Effect.fnUntraced(function* (given: string) {
  const stopped = yield* listenForStop
  const folder = resolve(given)
  if (!findsKeelson(folder))
    return yield* failed(`The desk could not import keelson from ${folder}. Name a folder in a project that has it.`)
  yield* checkNode
  const isNew = !isDesk(folder)
  if (isNew) yield* copyTo(folder)
  yield* printError(
    plainLine(`${isNew ? "Copied the desk to" : "Using the desk in"} ${folder}. Installing its packages.`),
  )
  const serving = Effect.gen(function* () {
    // The build needs these, whatever the environment tells npm to omit.
    const install = ["install", "--include=dev", "--include=optional", "--no-audit", "--no-fund"]
    yield* npm(folder, install, "Mend what it says above, and run this again.")
    yield* printError("Building and starting it. Ctrl-C stops it.")
    yield* npm(folder, ["start", "--silent"], "Its output is above. If the port is taken, set PORT to another.")
  })
  yield* Effect.raceFirst(serving, stopped)
})
