/** `keelson export`, `import`, `fork` and `delete`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { database, optionalText } from "./flags.js"

const sessionID = Argument.String("session").pipe(Argument.withDescription("A session's id, from keelson sessions"))

const manage = Effect.promise(() => import("../manage/manage.js"))

export const exportSession = Command.make("export", { sessionID, database }, (options) =>
  Effect.flatMap(manage, (module) => module.exportSession(options)),
).pipe(Command.withDescription("Print a session as JSON, from disk alone"))

const importFlags = {
  file: Argument.String("file").pipe(
    Argument.withDescription("An export from keelson or OpenCode (default: stdin)"),
    Argument.withDefault("-"),
  ),
  directory: optionalText("directory", "PATH", "Where the session works (default: where it did, if that exists)"),
  database,
}

export const importSession = Command.make("import", importFlags, (options) =>
  Effect.flatMap(manage, (module) => module.importSession(options)),
).pipe(Command.withDescription("Store an exported session and print its id"))

const before = optionalText("before", "MESSAGE", "Copy only what came before this message")

export const fork = Command.make("fork", { sessionID, before, database }, (options) =>
  Effect.flatMap(manage, (module) => module.fork(options)),
).pipe(Command.withDescription("Copy a session and print the copy's id"))

export const remove = Command.make("delete", { sessionID, database }, (options) =>
  Effect.flatMap(manage, (module) => module.remove(options)),
).pipe(Command.withDescription("Delete a session and its subagents' sessions for good"))
