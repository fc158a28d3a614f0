/** `keelson desk`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"

const folder = Argument.String("folder").pipe(
  Argument.withDescription("Where the desk is, or is to be copied (default: desk)"),
  Argument.withDefault("desk"),
)

export const desk = Command.make("desk", { folder }, (options) =>
  Effect.promise(() => import("../desk.js")).pipe(Effect.flatMap((module) => module.startDesk(options.folder))),
).pipe(Command.withDescription("Copy the example support desk into this project, install it and start it"))
