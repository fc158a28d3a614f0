import { readdirSync } from "node:fs"
import { matchesGlob } from "node:path"
import { Effect, Schema } from "effect"
import { Engine, Sessions, Tool } from "keelson/engine"
import { demoModel } from "keelson/providers"

const matching = (pattern: string) => readdirSync(".").filter((name) => matchesGlob(name, pattern))
const glob = Tool.make({
  name: "glob",
  description: "Lists the files that match a pattern.",
  input: Schema.Struct({ pattern: Schema.String }),
  run: ({ pattern }) => Effect.try(() => matching(pattern).join("\n")),
})
const engine = Engine.layer({ models: demoModel(), tools: [glob], agents: [{ name: "guide", prompt: "Be a guide." }] })

await Effect.gen(function* () {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create()
  const outcome = yield* sessions.promptAsync(id, { text: "Use your tool: what is here?" })
  console.log(outcome._tag, (yield* sessions.settled(id, outcome.messageID))._tag) // Started Answered
}).pipe(Effect.provide(engine), Effect.runPromise)
