/** Gives the configured outside agents their backends. A package is loaded only if the config names its kind. */
import * as Effect from "effect/Effect"
import type { Agent, Backend } from "keelson/engine"
import { builtinTools } from "keelson/tools"
import type { ConfiguredBackend } from "../config/backends.js"
import type { Config } from "../config/config.js"
import type { Env } from "../config/document.js"
import { toolEnv } from "./tool-env.js"

const load = async (name: string, backend: ConfiguredBackend, shared: Record<string, string>): Promise<Backend> => {
  const { type, command, args = [], endpoint, headers, sandbox, model, mode, timeout } = backend
  const env = { ...shared, ...backend.environment }
  if (type === "codex")
    return (await import("keelson/codex")).codexBackend({ name, command, args, sandbox, model, env })
  const [program = "", ...rest] = command ?? []
  const transport = endpoint === undefined ? { command: program, args: [...rest, ...args], env } : { endpoint, headers }
  return (await import("keelson/acp")).acpBackend({
    name,
    transport,
    model,
    mode,
    startTimeout: timeout,
    tools: builtinTools(),
  })
}

export const agentsWithBackends = ({ agents, backends, secrets }: Config, env: Env) =>
  Effect.forEach(agents, (agent): Effect.Effect<Agent> => {
    const backend = backends.get(agent.name)
    if (!backend) return Effect.succeed(agent)
    return Effect.promise(async () => ({ ...agent, backend: await load(agent.name, backend, toolEnv(env, secrets)) }))
  })
