import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import { makeWorld } from "./world.js"

it.effect("a prompt that is on its way when its sender loses the session is refused", () =>
  Effect.gen(function* () {
    const [asked, answer] = [yield* Deferred.make(), yield* Deferred.make()]
    const slowly = Effect.as(Effect.andThen(Deferred.succeed(asked, true), Deferred.await(answer)), [{ name: "build" }])
    const w = yield* makeWorld({ agents: () => slowly })
    const [ada, bob] = ["ada", "bob"].map((name) => w.sessions.tenant("acme").user(name))
    const { id } = yield* ada.create()
    yield* ada.share(id, ["bob"])
    const sending = yield* Effect.forkChild(Effect.flip(bob.schedule(id, { text: "report" }, { cron: "0 9 * * *" })))
    yield* Deferred.await(asked)
    yield* ada.share(id, [])
    yield* Deferred.succeed(answer, true)
    expect((yield* Fiber.join(sending))._tag).toBe("SessionNotFound")
    expect(yield* ada.scheduled(id)).toEqual([])
  }),
)
