/** `keelson fake-provider`. */
import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { optionalText } from "./flags.js"

const flags = {
  script: Argument.String("SCRIPT").pipe(Argument.withDescription("A JSON file of the replies to give, in order")),
  hostname: optionalText("hostname", "HOST", "The address to listen on (default: 127.0.0.1)"),
  port: Flag.Int("port").pipe(
    Flag.withDescription("The port to listen on (default: a free one)"),
    Flag.filter(
      (port) => port >= 0 && port <= 65535,
      () => "a port from 0 to 65535",
    ),
    Flag.withDefault(0),
  ),
}

export const fakeProvider = Command.make("fake-provider", flags, (options) =>
  Effect.promise(() => import("../fake-provider/serve-script.js")).pipe(
    Effect.flatMap((module) => module.serveScript(options)),
  ),
).pipe(Command.withDescription("Serve scripted model replies over HTTP, to test any program"))
