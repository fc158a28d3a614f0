import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { MemoryJournal } from "keelson/engine"
import { routeSessions } from "../../packages/cluster/src/routing.js"

it.effect("a prompt with a live schema stays on its node, and a plain one travels", () =>
  Effect.gen(function* () {
    const sessions = routeSessions({
      local: { promptAsync: () => Effect.succeed("here") },
      journal: yield* MemoryJournal.make,
      forward: () => Effect.succeed("there"),
      isRemote: () => true,
    } as never)
    const typed = { text: "hello", output: Schema.String }
    expect(yield* sessions.promptAsync("a", typed)).toBe("here")
    expect(yield* sessions.promptAsync("a", { text: "hello" })).toBe("there")
  }),
)
