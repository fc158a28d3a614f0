/** The flags that name an ACP agent, shared by `acp client` and `acp check`. */
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"
import { optionalText } from "./flags.js"

export const transport = Flag.Literals("transport", ["stdio", "ws"]).pipe(
  Flag.withDescription("How to reach the agent (default: ws with --endpoint, else stdio)"),
  Flag.optional,
  Flag.map(Option.getOrUndefined),
)

export const repeatable = (name: string, metavar: string, description: string) =>
  Flag.String(name).pipe(Flag.withMetavar(metavar), Flag.withDescription(description), Flag.atLeast(0))

export const wholeNumber = (name: string, description: string, { least, usual }: { least: number; usual: number }) =>
  Flag.Int(name).pipe(
    Flag.withDescription(`${description} (default: ${usual})`),
    Flag.filter(
      (value) => value >= least,
      () => `a whole number, ${least} or more`,
    ),
    Flag.withDefault(usual),
  )

export const requestTimeout = (usual: number) =>
  wholeNumber("request-timeout-ms", "How long to wait for each answer; 0 is no limit", { least: 0, usual })

export const targetFlags = {
  cmd: optionalText("cmd", "COMMAND", "The agent's program, for stdio"),
  args: repeatable("args", "ARG", "One argument for the program; repeat it, and write --args=--flag"),
  endpoint: optionalText("endpoint", "URL", "The agent's WebSocket; KEELSON_SERVER_PASSWORD is sent if set"),
  cwd: optionalText("cwd", "DIR", "The session's folder"),
}
