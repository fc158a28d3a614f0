/** `keelson chat`. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { database, optionalText, toggle } from "./flags.js"

const flags = {
  attach: optionalText("attach", "URL", "Chat on the server at this address"),
  session: optionalText("session", "ID", "Open this session").pipe(Flag.withAlias("s")),
  continue: toggle("continue", "Open this directory's latest session").pipe(Flag.withAlias("c")),
  agent: optionalText("agent", "NAME", "The agent to use"),
  model: optionalText("model", "PROVIDER/MODEL", "The model to use").pipe(Flag.withAlias("m")),
  database,
}

export const chat = Command.make("chat", flags, (options) =>
  Effect.promise(() => import("../chat/chat.js")).pipe(Effect.flatMap((module) => module.chat(options))),
).pipe(Command.withDescription("Chat with an agent in the terminal"))
