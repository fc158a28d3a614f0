/** Loads the config for a command that a person starts, and tells them on stderr what in it has no effect. */
import * as Effect from "effect/Effect"
import { loadConfig } from "../config/load.js"
import type { Place } from "../config/patterns.js"
import { printError } from "../terminal/output.js"
import { plainText } from "../terminal/plain-text.js"

export const loadAndWarn = (place: Place) =>
  Effect.tap(loadConfig(place), ({ warnings }) =>
    Effect.forEach(warnings, (warning) => printError(plainText(`warning: ${warning}`))),
  )
