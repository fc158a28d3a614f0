// A user's program that runs the engine which its config describes.
import { Effect } from "effect"
import { Sessions } from "keelson/engine"
import { Host, type HostOptions } from "keelson/host"

// @ts-expect-error If the types were lost, this would compile.
export const mistaken: Partial<HostOptions> = { database: 1 }

const program = Effect.gen(function* () {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create()
  const { settlement } = yield* sessions.prompt(id, { text: "hello" })
  return settlement?._tag
})

console.log(await Effect.runPromise(Effect.flatMap(Host.load(), (host) => Effect.provide(program, host.layer))))
