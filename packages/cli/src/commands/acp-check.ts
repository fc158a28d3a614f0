/** `keelson acp check`. */
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { requestTimeout, targetFlags, transport, wholeNumber } from "./acp-flags.js"
import { optionalText, toggle } from "./flags.js"

const flags = {
  transport,
  ...targetFlags,
  permissionPrompt: optionalText("permission-prompt", "TEXT", "A prompt that makes the agent ask for permission"),
  cancelPrompt: optionalText("cancel-prompt", "TEXT", "A prompt that keeps the agent busy until it is cancelled"),
  requestTimeoutMs: requestTimeout(60_000),
  strict: toggle("strict", "Fail on an optional stage too"),
  repeat: wholeNumber("repeat", "How many times to run the suite", { least: 1, usual: 1 }),
  summary: optionalText("summary", "FILE", "Write a JSON summary here, and the stages' logs beside it"),
}

export const acpCheck = Command.make("check", flags, (options) =>
  Effect.promise(() => import("../acp/check.js")).pipe(Effect.flatMap((module) => module.check(options))),
).pipe(Command.withDescription("Run a regression suite on an ACP agent, or on keelson's own server"))
