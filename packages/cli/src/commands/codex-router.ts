import * as Command from "effect/cli/Command"

export const codexRouter = Command.make("router")
