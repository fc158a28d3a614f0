import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Tool } from "keelson/engine"
import { serve } from "../client/harness.js"
import { echo } from "../server/harness.js"
import { makeWorld } from "./world.js"

const refund = Tool.make({
  name: "refund",
  description: "Pays.",
  input: Schema.Struct({}),
  approval: true,
  run: () => Effect.succeed("paid"),
})

it.live(
  "run asks for an approval on a terminal, and otherwise says what it waits for",
  () =>
    Effect.gen(function* () {
      const { url, sessions } = yield* serve({ models: echo, tools: [refund] })
      const world = makeWorld()
      const args = ["run", "--attach", url, "--allow-all", "use refund"]
      const { screen } = yield* Effect.promise(() => world.onTerminal(args, ["Approve?", "too much\n"]))
      expect(screen).toContain("refused by keelson run. The reason given: too much")

      const piped = world.start(args)
      const [, id] = yield* Effect.promise(() => piped.shows("stderr", /POST \/approval\/(\w+)\/decision/))
      yield* sessions.decide(id, { approved: true })
      expect(yield* Effect.promise(() => piped.done)).toMatchObject({ code: 0, stdout: "echo: done\n" })
    }),
  60_000,
)
