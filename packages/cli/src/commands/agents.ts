/** The commands for other agents: `keelson acp` and `keelson codex`. */
import * as Command from "effect/cli/Command"
import { acpCheck } from "./acp-check.js"
import { acpClient } from "./acp-client.js"
import { acpServe } from "./acp-serve.js"
import { codexDecode } from "./codex-decode.js"
import { codexRouter } from "./codex-router.js"

export const acp = Command.make("acp").pipe(
  Command.withDescription("Be an Agent Client Protocol agent, drive one, or check one."),
  Command.withSubcommands([acpServe, acpClient, acpCheck]),
)

export const codex = Command.make("codex").pipe(
  Command.withDescription("Decode Codex's events, or stand between Codex and its model."),
  Command.withSubcommands([codexDecode, codexRouter]),
)
