/** The reported fault, and its cure, on a real engine with a scripted model. */
import { assert, it } from "@effect/vitest"
import { Effect } from "effect"
import { hang, say, TestSession } from "keelson/testing"
import { control } from "./control.js"

it.effect("by default, 'belay that' only steers the work in flight", () =>
  Effect.gen(function* () {
    const { session, model } = yield* TestSession.make([hang()])
    yield* session.promptAsync("rewrite the parser")
    yield* model.called(1)
    const outcome = yield* session.promptAsync("belay that")
    assert.strictEqual(outcome._tag, "Steered")
  }),
)

it.effect.each(["Ok, belay that!", "stop"])("with the layer, %j cancels the work in flight", (halt) =>
  Effect.gen(function* () {
    const { session, model } = yield* TestSession.make([hang(), say("Stopped.")], { control })
    const work = yield* session.promptAsync("rewrite the parser")
    yield* model.called(1)
    const order = yield* session.promptAsync(halt)
    yield* model.cancelled(1)
    assert.strictEqual((yield* session.settled(work))._tag, "Superseded")
    assert.strictEqual((yield* session.settled(order))._tag, "Answered")
  }),
)
