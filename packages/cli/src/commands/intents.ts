/** `keelson intents`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { toggle } from "./flags.js"

const flags = {
  file: Argument.String("file").pipe(Argument.withDescription('JSON Lines, each with a "text" and its "intent"')),
  json: toggle("json", "Print the scores as JSON"),
  rulesOnly: toggle("rules-only", "Do not ask the judge, and so call no model"),
}

export const intents = Command.make("intents", flags, (options) =>
  Effect.promise(() => import("../intents/intents.js")).pipe(Effect.flatMap((module) => module.intents(options))),
).pipe(Command.withDescription("Score the intent rules, and the configured judge, on labelled messages"))
