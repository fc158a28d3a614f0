/** `keelson trust`. */
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { toggle } from "./flags.js"

export const trust = Command.make("trust", { revoke: toggle("revoke", "Take the trust back") }, ({ revoke }) =>
  Effect.promise(() => import("../trust.js")).pipe(Effect.flatMap((module) => module.trustProject(revoke))),
).pipe(Command.withDescription("Let this project's config do what it asks for, and list that"))
