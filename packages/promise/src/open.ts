/** Starts an engine for a program that does not use Effect. */
import * as Effect from "effect/Effect"
import * as ManagedRuntime from "effect/ManagedRuntime"
import {
  type Agent,
  type ControlOptions,
  Engine,
  type EngineOptions,
  type Limits,
  type Model,
  SessionControl,
  Sessions,
  type Tool,
} from "keelson/engine"
import { InvalidInput, type PermissionRule, StorageUnavailable } from "keelson/protocol"
import { type Keelson, makeKeelson } from "./keelson.js"
import { makeRunner } from "./runner.js"

export interface Options {
  /** Of several, the first is the default. */
  readonly model: Model | readonly [Model, ...ReadonlyArray<Model>]
  readonly tools?: ReadonlyArray<Tool> | undefined
  /** The first is the default. Without any, `builtinAgents`. */
  readonly agents?: readonly [Agent, ...ReadonlyArray<Agent>] | undefined
  /** A `postgres://` URL, or the path of a SQLite file, which needs Bun. Without one, sessions are kept in memory. */
  readonly database?: string | undefined
  /** Over the defaults, which allow everything but ask for `bash` and `external_directory`. */
  readonly permission?: ReadonlyArray<PermissionRule> | undefined
  /** How messages are read: a `judge`, which may be an async function, `holds` and `phrases`. */
  readonly control?: ControlOptions | undefined
  readonly limits?: Partial<Limits> | undefined
  /** Values never to store in a failure, such as API keys. */
  readonly secrets?: EngineOptions["secrets"]
  /** The directory that this host serves. It recovers the runs of sessions there. */
  readonly workspace?: string | undefined
}

/** Loaded on demand, because the store imports Bun's SQLite and everything else also runs on Node. */
const sqlite = async (path: string) => {
  if (process.versions.bun === undefined) {
    throw new StorageUnavailable({ message: "A SQLite database needs Bun. On Node, use PostgreSQL, or leave it out." })
  }
  const { Sqlite } = await import("keelson/store")
  return Sqlite.layer({ path })
}

const storageAt = async (database: string) =>
  /^postgres(ql)?:\/\//i.test(database)
    ? (await import("keelson/postgres")).Postgres.layer({ url: database })
    : sqlite(database)

export const open = async ({ model, database, control = {}, ...options }: Options): Promise<Keelson> => {
  if (typeof [model].flat()[0]?.stream !== "function") {
    throw new InvalidInput({ message: "model must be a model, such as chatCompletions({ modelID }) or demoModel()." })
  }
  const storage = database === undefined ? undefined : await storageAt(database)
  const runtime = ManagedRuntime.make(
    Engine.layer({ ...options, models: model, storage, control: SessionControl.layerWith(control) }),
  )
  try {
    return makeKeelson(await runtime.runPromise(Effect.service(Sessions)), makeRunner(runtime))
  } catch (error) {
    await runtime.dispose()
    throw error
  }
}
