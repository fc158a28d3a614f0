/** An engine in this process, behind a loopback server whose password only this process knows. */
import { randomBytes } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { Sessions } from "keelson/engine"
import { Server } from "keelson/server"
import { loadAndWarn } from "../load-host.js"
import { printError } from "../terminal/output.js"
import { plainText } from "../terminal/plain-text.js"
import { version } from "../version.js"
import type { Endpoint } from "./start.js"

const keptLogLines = 100

/** Holds the latest log lines back until the screen has closed. */
const heldLogs = Effect.gen(function* () {
  const lines: Array<string> = []
  yield* Effect.addFinalizer(() => Effect.forEach(lines, (line) => printError(plainText(line))))
  return Logger.layer([
    Logger.map(Logger.formatLogFmt, (line) => {
      if (lines.push(line) > keptLogLines) lines.shift()
    }),
  ])
})

export const localEndpoint = Effect.fnUntraced(function* (database: string | undefined) {
  const directory = process.cwd()
  const password = randomBytes(32).toString("base64url")
  // Only a session that is opened is recovered, so nothing runs that the person has not seen.
  const { layer: engine, project } = yield* loadAndWarn({ database, autoRecover: false })
  const host = yield* Server.layer({ hostname: "127.0.0.1", port: 0, directory, version, password, project }).pipe(
    Layer.provideMerge(engine),
    Layer.provideMerge(yield* heldLogs),
    Layer.build,
  )
  const fork = yield* FiberSet.makeRuntime()
  const recover = (sessionID: string) =>
    Context.get(host, Sessions)
      .recover(sessionID)
      .pipe(Effect.ignore({ log: "Warn" }), Effect.provide(host))
  const endpoint: Endpoint = { url: Context.get(host, Server).url, password, onOpen: (id) => void fork(recover(id)) }
  return endpoint
})
