/** Prints the configuration that the current directory and environment give. */
import * as Effect from "effect/Effect"
import { redactConfig } from "keelson/host"
import { loadAndWarn } from "../load-host.js"
import { print } from "../terminal/output.js"
import { plainJson } from "../terminal/plain-text.js"

export const showConfig = Effect.gen(function* () {
  const { config } = yield* loadAndWarn()
  yield* print(plainJson(redactConfig(config), 2))
})
