/** `keelson run`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { database, optionalText, toggle } from "./flags.js"

const flags = {
  words: Argument.String("prompt").pipe(
    Argument.withDescription("What to ask. Piped input is added to it; a lone - waits for that input"),
    Argument.variadic(),
  ),
  session: optionalText("session", "ID", "Send to this session").pipe(Flag.withAlias("s")),
  continue: toggle("continue", "Send to this directory's latest session").pipe(Flag.withAlias("c")),
  agent: optionalText("agent", "NAME", "The agent to use"),
  model: optionalText("model", "PROVIDER/MODEL", "The model to use").pipe(Flag.withAlias("m")),
  files: Flag.String("file").pipe(
    Flag.withAlias("f"),
    Flag.withMetavar("PATH"),
    Flag.withDescription("Attach a picture, a PDF or a text file. Repeatable"),
    Flag.atLeast(0),
  ),
  json: toggle("json", "Print the result as one line of JSON"),
  attach: optionalText("attach", "URL", "Run on the server at this address"),
  allow: Flag.String("allow").pipe(
    Flag.withMetavar("PERMISSION"),
    Flag.withDescription("Grant requests for this permission, such as bash. Repeatable"),
    Flag.atLeast(0),
  ),
  allowAll: toggle("allow-all", "Grant every permission request"),
  database,
}

export const run = Command.make("run", flags, (options) =>
  Effect.promise(() => import("../run/run.js")).pipe(Effect.flatMap((module) => module.run(options))),
).pipe(Command.withDescription("Send one prompt and print the reply"))
