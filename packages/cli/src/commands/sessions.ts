/** `keelson sessions`. */
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { database, toggle } from "./flags.js"

const flags = { json: toggle("json", "Print the list as JSON"), database }

export const sessions = Command.make("sessions", flags, (options) =>
  Effect.promise(() => import("../inspect/list.js")).pipe(Effect.flatMap((module) => module.list(options))),
).pipe(Command.withDescription("List stored sessions, the latest first"))
