/** `keelson inspect`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { database, toggle } from "./flags.js"

const flags = {
  sessionID: Argument.String("session").pipe(Argument.withDescription("A session's id, from keelson sessions")),
  json: toggle("json", "Print the session and its timeline as JSON"),
  database,
}

export const inspect = Command.make("inspect", flags, (options) =>
  Effect.promise(() => import("../inspect/inspect.js")).pipe(Effect.flatMap((module) => module.inspect(options))),
).pipe(Command.withDescription("Show what happened in a session and why, from disk alone"))
