/** `keelson config`. */
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"

export const config = Command.make("config", {}, () =>
  Effect.promise(() => import("../manage/show-config.js")).pipe(Effect.flatMap((module) => module.showConfig)),
).pipe(Command.withDescription("Print the configuration in force here, without secrets"))
