/** `keelson migrate`. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { optionalText } from "./flags.js"

const flags = {
  to: Flag.String("to").pipe(Flag.withMetavar("URL"), Flag.withDescription("A postgres:// database with no sessions")),
  database: optionalText("database", "FILE", "The SQLite file to copy (default: KEELSON_DATABASE, or the data folder)"),
}

export const migrate = Command.make("migrate", flags, (options) =>
  Effect.promise(() => import("../manage/migrate.js")).pipe(Effect.flatMap((module) => module.migrate(options))),
).pipe(Command.withDescription("Copy a SQLite database to PostgreSQL, and verify the copy"))
