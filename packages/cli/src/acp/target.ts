/** Turns the transport flags into an agent to reach, or into a usage error. */
import { existsSync, statSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { AgentTarget } from "keelson/acp"
import { CommandFailed } from "../exit.js"
import { listenForStop, signalExitCode } from "../signals.js"

export interface TargetOptions {
  readonly transport: "stdio" | "ws" | undefined
  readonly cmd: string | undefined
  readonly args: ReadonlyArray<string>
  readonly endpoint: string | undefined
  readonly cwd: string | undefined
}

export const misuse = (message: string) => Effect.fail(new CommandFailed({ message, exitCode: 2 }))

export const passwordHeaders = (password: string | undefined): Record<string, string> =>
  password ? { authorization: `Basic ${Buffer.from(`keelson:${password}`).toString("base64")}` } : {}

const commandTarget = ({ cmd, args, endpoint, cwd }: TargetOptions) => {
  if (endpoint !== undefined) return misuse("--endpoint goes with --transport ws")
  if (cmd === undefined) return misuse("Name the agent with --cmd, or with --transport ws --endpoint")
  if (cwd !== undefined && !(existsSync(cwd) && statSync(cwd).isDirectory()))
    return misuse(`--cwd ${resolve(cwd)} is not a folder`)
  return Effect.succeed({ command: cmd, args })
}

const endpointTarget = ({ cmd, args, endpoint }: TargetOptions) => {
  if (cmd !== undefined || args.length > 0) return misuse("--cmd and --args go with --transport stdio")
  if (endpoint === undefined) return misuse("--transport ws needs --endpoint")
  if (!/^wss?:\/\//i.test(endpoint) || !URL.canParse(endpoint))
    return misuse("--endpoint must be a ws:// or wss:// URL")
  return Effect.succeed({ endpoint, headers: passwordHeaders(process.env.KEELSON_SERVER_PASSWORD) })
}

export const targetOf = (options: TargetOptions): Effect.Effect<AgentTarget, CommandFailed> => {
  const transport = options.transport ?? (options.endpoint === undefined ? "stdio" : "ws")
  return transport === "stdio" ? commandTarget(options) : endpointTarget(options)
}

/** An agent has its own process group and misses Ctrl-C, so a signal must close the scopes that end it. */
export const untilStopped = Effect.fnUntraced(function* <A, E, R>(work: Effect.Effect<A, E, R>) {
  const stopped = Effect.flatMap(yield* listenForStop, (signal) =>
    Effect.fail(new CommandFailed({ message: `Stopped by ${signal}`, exitCode: signalExitCode(signal) })),
  )
  return yield* Effect.raceFirst(work, stopped)
})
