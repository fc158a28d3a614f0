/** Serves a script file until a signal comes, then reports where the calls and the script differed. */
import * as Effect from "effect/Effect"
import { FakeProvider } from "keelson/testing"
import { CommandFailed } from "../exit.js"
import { listenForStop } from "../signals.js"
import { print, printError } from "../terminal/output.js"
import { plainLine } from "../terminal/plain-text.js"
import { readScript } from "./read-script.js"

interface Options {
  readonly script: string
  readonly hostname: string | undefined
  readonly port: number
}

export const serveScript = Effect.fnUntraced(function* ({ script, hostname, port }: Options) {
  const stopped = yield* listenForStop
  const file = yield* readScript(script)
  const provider = yield* FakeProvider.make(file, { hostname, port, vendor: file.vendor, strict: false })
  yield* print(`keelson fake-provider listening on ${provider.baseURL}`)
  yield* stopped
  for (const refusal of provider.refusals) yield* printError(plainLine(`Refused: ${refusal}`))
  const problems = provider.problems()
  for (const problem of problems) yield* printError(plainLine(problem))
  if (problems.length > 0) yield* new CommandFailed({ message: `The calls did not follow ${script}` })
}, Effect.scoped)
