/** `keelson compile`. The launcher in `bin/` does the work before this program starts, so this only lists it. */
import * as Command from "effect/cli/Command"
import { CommandFailed } from "../exit.js"

export const compile = Command.make(
  "compile",
  {},
  () => new CommandFailed({ message: "compile must be the first argument of the keelson launcher." }),
).pipe(Command.withDescription("Compile this command now, for a faster start"))
