import * as Command from "effect/cli/Command"

export const acpClient = Command.make("client")
