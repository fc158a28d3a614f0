/** An agent of your own, with a typed tool. Run it with `node scripts/bun.mjs examples/first.ts`. */
import { Effect, Schema } from "effect"
import { Engine, Sessions, Tool } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { demoModel } from "keelson/providers"

const guide = { name: "guide", prompt: "Show the user around this project." }
const glob = Tool.make({
  name: "glob",
  description: "Lists the files that match a pattern.",
  input: Schema.Struct({ pattern: Schema.String }),
  run: ({ pattern }) => Effect.try(() => [...new Bun.Glob(pattern).scanSync()].join("\n")),
})

await Effect.gen(function* () {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create()
  const { messageID } = yield* sessions.promptAsync(id, { text: "Use your tool: what is here?" })
  const settlement = yield* sessions.settled(id, messageID)
  console.log(settlement._tag === "Answered" ? textOf(yield* sessions.message(id, settlement.replyID)) : settlement)
}).pipe(Effect.provide(Engine.layer({ models: demoModel(), agents: [guide], tools: [glob] })), Effect.runPromise)
