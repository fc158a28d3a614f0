/** `keelson acp client`. */
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import { repeatable, requestTimeout, targetFlags, transport } from "./acp-flags.js"
import { optionalText, toggle } from "./flags.js"

const implementation = Effect.promise(() => import("../acp/client.js"))

const connectFlags = {
  transport,
  ...targetFlags,
  prompts: repeatable("prompt", "TEXT", "A prompt; repeat it for more turns on the same session"),
  sessionId: optionalText("session-id", "ID", "Load this session instead of starting one"),
  decision: Flag.Literals("permission-decision", ["allow", "deny"]).pipe(
    Flag.withDescription("The answer to every permission request (default: deny)"),
    Flag.withDefault("deny"),
  ),
  requestTimeoutMs: requestTimeout(600_000),
  json: toggle("json", "Print session_update and prompt_result lines"),
}

const connect = Command.make("connect", connectFlags, (options) =>
  Effect.flatMap(implementation, (module) => module.connect(options)),
).pipe(Command.withDescription("Send prompts to an ACP agent, on one session"))

const stopFlags = {
  ...targetFlags,
  sessionId: optionalText("session-id", "ID", "The session to close"),
  requestTimeoutMs: requestTimeout(60_000),
  json: toggle("json", "Changes nothing: the result is always a JSON line"),
}

const stop = Command.make("stop", { transport, ...stopFlags }, (options) =>
  Effect.flatMap(implementation, (module) => module.stop(options)),
).pipe(Command.withDescription("Close a session of an ACP agent"))

const stopOver = (fixed: "stdio" | "ws") =>
  Command.make(`stop-${fixed}`, stopFlags, (options) =>
    Effect.flatMap(implementation, (module) => module.stop({ ...options, transport: fixed })),
  ).pipe(Command.withDescription(`The same as stop --transport ${fixed}`))

export const acpClient = Command.make("client").pipe(
  Command.withDescription("Drive any ACP agent"),
  Command.withSubcommands([connect, stop, stopOver("stdio"), stopOver("ws")]),
)
