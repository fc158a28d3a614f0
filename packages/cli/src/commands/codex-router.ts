/** `keelson codex router`. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"

const flags = {
  listen: Flag.String("listen").pipe(
    Flag.withMetavar("HOST:PORT"),
    Flag.withDescription("The address to listen on (default: 127.0.0.1:4098; port 0 picks a free one)"),
    Flag.withDefault("127.0.0.1:4098"),
  ),
  upstream: Flag.String("upstream").pipe(
    Flag.withMetavar("URL"),
    Flag.withDescription("The base URL of a Responses endpoint"),
  ),
  roots: Flag.String("root").pipe(
    Flag.withMetavar("DIR"),
    Flag.withDescription("Read files only under this directory (repeatable)"),
    Flag.atLeast(0),
  ),
}

export const codexRouter = Command.make("router", flags, (options) =>
  Effect.promise(() => import("../codex/router.js")).pipe(Effect.flatMap((module) => module.route(options))),
).pipe(Command.withDescription("Stand between Codex and its model, adding retries and an edit_file tool"))
