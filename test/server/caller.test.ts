import { expect, it } from "@effect/vitest"
import { Effect, Exit, Stream } from "effect"
import { HttpServerResponse } from "effect/http"
import { answerAs, currentCaller } from "../../packages/server/src/caller.js"
import { forCaller } from "../../packages/server/src/view/sessions.js"
import { makeWorld } from "../engine/world.js"

it.effect("work that has lost its caller gets nothing", () =>
  Effect.gen(function* () {
    const { sessions, id } = yield* makeWorld()
    expect(Exit.hasDies(yield* Effect.exit(forCaller(sessions).get(id)))).toBe(true)
  }),
)

it.effect("a streamed body is read as the caller of its request", () =>
  Effect.gen(function* () {
    const body = Stream.fromEffect(Effect.map(currentCaller, (caller) => Buffer.from(caller.tenant)))
    const reply = yield* answerAs({ tenant: "acme" }, Effect.succeed(HttpServerResponse.stream(body)))
    expect(yield* Effect.promise(() => HttpServerResponse.toWeb(reply).text())).toBe("acme")
  }),
)
