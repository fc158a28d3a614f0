/** Prints the configuration that the current directory and environment give. */
import * as Effect from "effect/Effect"
import { redacted } from "../config/load.js"
import { loadAndWarn } from "../host/load-and-warn.js"
import { print } from "../terminal/output.js"
import { plainJson } from "../terminal/plain-text.js"

export const showConfig = Effect.gen(function* () {
  const config = yield* loadAndWarn({ directory: process.cwd(), env: process.env })
  yield* print(plainJson(redacted(config), 2))
})
