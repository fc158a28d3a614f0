/** The one place where a configuration becomes a running engine. */
import { Engine } from "keelson/engine"
import type { PermissionRule } from "keelson/protocol"
import { builtinTools } from "keelson/tools"
import type { Config } from "../config/config.js"
import type { Env } from "../config/document.js"
import { isDistinctive } from "../config/secrets.js"
import { agentsLayer } from "./agents.js"
import { modelsLayer } from "./models.js"
import { storageLayer } from "./storage.js"
import { toolEnv } from "./tool-env.js"

export interface HostOptions {
  /** The workspace that this host serves. */
  readonly directory: string
  readonly env: Env
  /** Defaults to `KEELSON_DATABASE`, and then to the user's data folder. */
  readonly database?: string | undefined
  readonly autoRecover?: boolean | undefined
  /** Applied after the config's rules. */
  readonly permission?: ReadonlyArray<PermissionRule> | undefined
}

export const hostLayer = (
  config: Config,
  { directory, env, database, autoRecover = true, permission = [] }: HostOptions,
) =>
  Engine.layer({
    workspace: directory,
    autoRecover,
    storage: storageLayer({ env, database }),
    models: modelsLayer(config),
    agents: agentsLayer(config, env),
    tools: builtinTools({ env: toolEnv(env, config.secrets), outputBytes: config.limits.toolOutputBytes }),
    permission: [...config.permission, ...permission],
    limits: config.limits,
    secrets: config.secrets.filter(isDistinctive),
  })
