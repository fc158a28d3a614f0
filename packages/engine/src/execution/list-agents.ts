/** The agents that someone may choose from, for a server to list. */
import * as Effect from "effect/Effect"
import type { SessionInfo } from "keelson/protocol"
import type { Agent } from "../domain/agent.js"
import { toEffect } from "../domain/hooks.js"
import { Limits } from "../domain/limits.js"
import { toAgent } from "../foreign/agent.js"
import { Agents } from "../ports/agents.js"
import { type AgentOptions, type AnyAgent, nameModels } from "../ports/model-names.js"
import type { Model } from "../domain/model.js"

type Whose = Pick<SessionInfo, "tenant" | "user" | "metadata">

/** If the host's function fails, there are none to list. A prompt then says why, and the sessions can still be read. */
export const makeListAgents = Effect.fnUntraced(function* (models: ReadonlyArray<Model> = []) {
  const { all, resolve } = yield* Agents
  const { hookMs } = yield* Limits
  return ({ tenant, user, metadata = {} }: Whose): Effect.Effect<ReadonlyArray<Agent>> =>
    resolve
      ? Effect.suspend(() => toEffect<ReadonlyArray<AnyAgent>, never>(resolve({ tenant, user, metadata }))).pipe(
          Effect.timeout(hookMs),
          Effect.map((given) => nameModels(models, given.map(toAgent<AgentOptions>)).agents),
          // What it threw may hold a user's token, and the engine's secrets are out of reach here.
          Effect.catchCause(() =>
            Effect.as(Effect.logWarning("The agents function failed, so no agents are listed."), []),
          ),
        )
      : Effect.succeed(all)
})
