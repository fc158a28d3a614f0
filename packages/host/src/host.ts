/** A directory's configuration, and the layers that it describes. */
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ClusterError, ListenAddress } from "keelson/cluster"
import { Engine, type EngineServices } from "keelson/engine"
import type { StorageUnavailable } from "keelson/protocol"
import type { Project } from "keelson/server"
import type { DatabaseError } from "keelson/store"
import type { Config } from "./config/config.js"
import type { ConfigError } from "./config/document.js"
import { loadConfig, trustRequests } from "./load-config.js"
import { screenFor } from "./config/secrets.js"
import { engineOptions, type HostOptions, type HostParts } from "./layers/engine.js"
import { isPostgresUrl } from "#internal/store"
import { databasePath } from "./layers/storage.js"
import { toolEnv } from "./layers/tool-env.js"
import { makeProject } from "./project/project.js"
import { grant, revoke } from "./trust/records.js"

export interface Host {
  /** Nothing prints its `warnings`: show them to whoever wrote the files. */
  readonly config: Config
  /** The options for `Engine.layer`. Spread them to replace one. */
  readonly parts: HostParts
  /** The engine that `keelson serve` runs. */
  readonly layer: Layer.Layer<EngineServices, DatabaseError | StorageUnavailable | ClusterError>
  /** @deprecated On PostgreSQL, `layer` is a node of the cluster, and needs no address. */
  readonly layerCluster: (
    address: string,
  ) => Layer.Layer<EngineServices, DatabaseError | StorageUnavailable | ClusterError>
  /** The option of a server that offers file search, custom commands and the shell. */
  readonly project: Project
  /** The environment without the host's secrets, for a tool that starts a process. */
  readonly toolEnv: Readonly<Record<string, string>>
  /** Gives a function that hides the config's secrets in a text, and `others` too. */
  readonly makeScreen: (others?: ReadonlyArray<string>) => (text: string) => string
}

/** Reads the config files. Nothing is opened or started until a layer is built. */
const load = Effect.fnUntraced(function* (given: Partial<HostOptions> = {}): Effect.fn.Return<Host, ConfigError> {
  const options = { ...given, directory: resolve(given.directory ?? "."), env: given.env ?? process.env }
  const config = yield* loadConfig(options)
  const parts = engineOptions(config, options)
  // On demand, because the cluster and its driver would slow every start.
  const cluster = Effect.promise(() => import("keelson/cluster"))
  const database = databasePath(options)
  const node = (listen?: ListenAddress) =>
    Layer.unwrap(Effect.map(cluster, ({ Cluster }) => Cluster.layer({ ...parts, database, listen })))
  return {
    config,
    parts,
    layer: isPostgresUrl(database) ? node() : Engine.layer(parts),
    layerCluster: (address) => {
      const [host = "", port] = address.split(/:(?=\d+$)/)
      return node({ host, port: Number(port) })
    },
    project: yield* makeProject(config, options.env),
    toolEnv: toolEnv(options.env, config.secrets),
    makeScreen: (others = []) => screenFor([...config.secrets, ...others]),
  }
})

export const Host = { load }

/** What a project asks for, and a person's answer to it. */
export const Trust = { requests: trustRequests, grant, revoke }
