import * as Command from "effect/cli/Command"

export const acpServe = Command.make("serve")
