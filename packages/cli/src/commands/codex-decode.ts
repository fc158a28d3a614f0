/** `keelson codex decode`. */
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { toggle } from "./flags.js"

const flags = { neutral: toggle("neutral", "Print run events: started, message, tool, done, failed and other") }

export const codexDecode = Command.make("decode", flags, (options) =>
  Effect.promise(() => import("../codex/decode.js")).pipe(Effect.flatMap((module) => module.decodeStdin(options))),
).pipe(Command.withDescription("Read the output of `codex exec --json` on stdin, and print one JSON line an event"))
