/** Commands that copy and delete stored sessions. None calls a model or recovers a run. */
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Engine, type Journal, type Model, type Presence, Sessions } from "keelson/engine"
import { storageLayer } from "keelson/host"
import { readOnlyStorage } from "../inspect/stored.js"
import { loadHost } from "../load-host.js"
import { print, printError } from "../terminal/output.js"
import { plainJson, plainLine } from "../terminal/plain-text.js"
import { readExportFile } from "./export-file.js"

interface Target {
  readonly sessionID: string
  readonly database: string | undefined
}

const noModel: Model = { providerID: "none", modelID: "none", stream: () => Stream.empty }

/** Needs no config, so a broken one never stands between a person and their data. */
const unconfigured = <E>(storage: Layer.Layer<Journal | Presence, E>) =>
  Engine.layer({ models: noModel, storage, autoRecover: false })

/** A new session must know which agents, models and secrets this host has. */
const configured = (database: string | undefined) =>
  Layer.unwrap(Effect.map(loadHost({ database, autoRecover: false }), (host) => host.layer))

export const exportSession = ({ sessionID, database }: Target) =>
  Sessions.use((sessions) => sessions.export(sessionID)).pipe(
    Effect.provide(unconfigured(readOnlyStorage({ database, json: true }))),
    Effect.flatMap((exported) => print(plainJson(exported, 2))),
  )

export const remove = ({ sessionID, database }: Target) =>
  Sessions.use((sessions) => sessions.remove(sessionID)).pipe(
    Effect.provide(unconfigured(storageLayer({ env: process.env, database }))),
  )

export const fork = ({ sessionID, database, before }: Target & { readonly before: string | undefined }) =>
  Sessions.use((sessions) => sessions.fork(sessionID, { messageID: before })).pipe(
    Effect.provide(configured(database)),
    Effect.flatMap(({ id }) => print(id)),
  )

const namesDirectory = Schema.is(Schema.Struct({ info: Schema.Struct({ directory: Schema.String }) }))

export const importSession = Effect.fnUntraced(function* (options: {
  readonly file: string
  readonly directory: string | undefined
  readonly database: string | undefined
}) {
  const data = yield* readExportFile(options.file)
  const stays = options.directory === undefined && namesDirectory(data) && existsSync(data.info.directory)
  const directory = stays ? undefined : resolve(options.directory ?? ".")
  const { info, warnings } = yield* Effect.provide(
    Sessions.use((sessions) => sessions.import(data, { directory })),
    configured(options.database),
  )
  const moved = stays || options.directory ? [] : [`Its directory is not on this machine, so it works in ${directory}.`]
  for (const warning of [...warnings, ...moved]) yield* printError(`keelson: warning: ${plainLine(warning)}`)
  yield* print(info.id)
})
