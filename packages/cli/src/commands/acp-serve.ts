/** `keelson acp serve`. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { database, optionalText } from "./flags.js"

const flags = {
  transport: Flag.Literals("transport", ["stdio", "ws"]).pipe(
    Flag.withDescription("How clients connect (default: stdio, or ws with --listen)"),
    Flag.optional,
    Flag.map(Option.getOrUndefined),
  ),
  listen: optionalText(
    "listen",
    "HOST:PORT",
    "The WebSocket's address (default: 127.0.0.1:4097; port 0 picks a free one)",
  ),
  sessionTtlMs: Flag.Int("session-ttl-ms").pipe(
    Flag.withDescription("How long a session stays open after its last connection ends (default: 30 minutes)"),
    Flag.filter(
      (ms) => ms >= 0,
      () => "0 or more milliseconds",
    ),
    Flag.optional,
    Flag.map(Option.getOrUndefined),
  ),
  database,
}

export const acpServe = Command.make("serve", flags, (options) =>
  Effect.promise(() => import("../acp/serve.js")).pipe(Effect.flatMap((module) => module.serve(options))),
).pipe(Command.withDescription("Be an ACP agent, for an editor or another client"))
