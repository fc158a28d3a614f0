// A user's program, which check-install.mjs compiles and runs against the installed package.
import { Effect, Stream } from "effect"
import { Engine, type Model, Sessions } from "keelson/engine"

const model: Model = {
  providerID: "fixed",
  modelID: "reply",
  stream: () => Stream.make({ type: "text", text: "hi" } as const, { type: "finish", reason: "stop" } as const),
}

// @ts-expect-error If the types were lost, this would compile.
export const incomplete: Model = { providerID: "fixed" }

const program = Effect.gen(function* () {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create()
  const { settlement } = yield* sessions.prompt(id, { text: "hello" })
  return settlement?._tag
})

console.log(await Effect.runPromise(Effect.provide(program, Engine.layer({ models: model }))))
