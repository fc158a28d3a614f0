/** `keelson report` and `replay`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { database, optionalText } from "./flags.js"

const sessionID = Argument.String("session").pipe(Argument.withDescription("A session's id, from keelson sessions"))

export const report = Command.make("report", { sessionID, database }, (options) =>
  Effect.promise(() => import("../report/report.js")).pipe(Effect.flatMap((module) => module.report(options))),
).pipe(Command.withDescription("Print all that is needed to play a session again, for a bug report"))

const replayFlags = {
  file: Argument.String("file").pipe(Argument.withDescription("A file from keelson report, or - for stdin")),
  expect: optionalText("expect", "WORDS", "Pass only if the first decision that differs now says this"),
}

export const replay = Command.make("replay", replayFlags, (options) =>
  Effect.promise(() => import("../report/replay.js")).pipe(Effect.flatMap((module) => module.replay(options))),
).pipe(Command.withDescription("Play a report through today's rules, and show the first decision that differs"))
