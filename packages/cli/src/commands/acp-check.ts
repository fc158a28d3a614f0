import * as Command from "effect/cli/Command"

export const acpCheck = Command.make("check")
