/** Loads the host of the current directory. */
import * as Effect from "effect/Effect"
import { Host, type HostOptions, UntrustedProject } from "keelson/host"
import { askForTrust } from "./trust.js"
import { printError } from "./terminal/output.js"
import { plainText } from "./terminal/plain-text.js"
import { version } from "./version.js"

type Options = Pick<HostOptions, "database" | "autoRecover" | "role">

export const loadHost = (options: Options = {}) => {
  const load = Host.load({ ...options, version })
  return Effect.catch(load, (error) =>
    error instanceof UntrustedProject ? Effect.andThen(askForTrust(error.requests), load) : Effect.fail(error),
  )
}

/** For a command that a person starts: tells them on stderr what in the config has no effect. */
export const loadAndWarn = (options?: Options) =>
  Effect.tap(loadHost(options), ({ config }) =>
    Effect.forEach(config.warnings, (warning) => printError(plainText(`warning: ${warning}`))),
  )
