/** Loads the host of the current directory. */
import * as Effect from "effect/Effect"
import { Host, type HostOptions } from "keelson/host"
import { printError } from "./terminal/output.js"
import { plainText } from "./terminal/plain-text.js"
import { version } from "./version.js"

type Options = Pick<HostOptions, "database" | "autoRecover">

export const loadHost = (options: Options = {}) => Host.load({ ...options, version })

/** For a command that a person starts: tells them on stderr what in the config has no effect. */
export const loadAndWarn = (options?: Options) =>
  Effect.tap(loadHost(options), ({ config }) =>
    Effect.forEach(config.warnings, (warning) => printError(plainText(`warning: ${warning}`))),
  )
