/** The one place where a configuration becomes a running engine. */
import * as Layer from "effect/Layer"
import { Compactor, Engine, RetryPolicy } from "keelson/engine"
import type { PermissionRule } from "keelson/protocol"
import { Telemetry } from "keelson/telemetry"
import type { Config } from "../config/config.js"
import type { Env } from "../config/document.js"
import { asWritten, embeddedIn, isDistinctive } from "../config/secrets.js"
import { version } from "../version.js"
import { agentsLayer } from "./agents.js"
import { modelsLayer } from "./models.js"
import { storageLayer } from "./storage.js"
import { toolsLayer } from "./tools.js"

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

export const engineOptions = (
  config: Config,
  { directory, env, database, autoRecover = true, permission = [] }: HostOptions,
) => ({
  workspace: directory,
  autoRecover,
  // The tracer reaches the storage alone, so HTTP requests, whose addresses may hold keys, get no spans.
  storage: Telemetry.observe(storageLayer({ env, database })).pipe(
    Layer.provide(Telemetry.layerOtlp({ env, version })),
  ),
  models: modelsLayer(config),
  agents: agentsLayer(config, env),
  tools: toolsLayer(config, { directory, env }),
  retryPolicy: RetryPolicy.layerWith(config.retry),
  compactor: Compactor.layerWith(config.compaction),
  permission: [...config.permission, ...permission],
  limits: config.limits,
  secrets: [...config.secrets, ...embeddedIn(database ?? "")].filter(isDistinctive).flatMap(asWritten),
})

export const hostLayer = (config: Config, options: HostOptions) => Engine.layer(engineOptions(config, options))
