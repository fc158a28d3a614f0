import { Effect } from "effect"
import { Engine, Sessions } from "keelson/engine"
import { Host } from "keelson/host"

await Effect.gen(function* () {
  const host = yield* Host.load({ database: "sessions.db" })
  for (const warning of host.config.warnings) console.error(warning)

  // This engine is built from the host's parts, but has no tools.
  const engine = Engine.layer({ ...host.parts, tools: [] })

  yield* Effect.gen(function* () {
    const sessions = yield* Sessions
    const { id } = yield* sessions.create()
    const { agent, messageID } = yield* sessions.promptAsync(id, { text: "Hello" })
    console.log(agent, (yield* sessions.settled(id, messageID))._tag) // build Answered
  }).pipe(Effect.provide(engine))
}).pipe(Effect.runPromise)
