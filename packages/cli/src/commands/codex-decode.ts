import * as Command from "effect/cli/Command"

export const codexDecode = Command.make("decode")
