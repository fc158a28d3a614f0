/** A prompt for another node's session is stored once, whatever becomes of the message that carries it. */
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { routeSessions } from "../../packages/cluster/src/routing.js"
import { makeWorld, refusal } from "../engine/world.js"

const fates = {
  arrives: (send) => send,
  "is lost": () => Effect.undefined,
  "arrives, and its answer is lost": (send) => Effect.as(send, undefined),
}

const routed = Effect.fnUntraced(function* (fate) {
  const w = yield* makeWorld()
  const forward = (id, prompt) => fates[fate](Effect.orElseSucceed(w.sessions.promptAsync(id, prompt), () => undefined))
  return { ...w, node: routeSessions({ local: w.sessions, forward, isRemote: () => true }) }
})

it.effect.each(Object.keys(fates))("a prompt that %s starts one run, and only its client can repeat it", (fate) =>
  Effect.gen(function* () {
    const w = yield* routed(fate)
    const prompt = { text: "hello", messageID: "mine" }
    expect((yield* w.node.promptAsync(w.id, prompt))._tag).toBe("Started")
    expect((yield* w.node.promptAsync(w.id, prompt))._tag).toBe("Duplicate")
    expect(yield* refusal(w.node.promptAsync(w.id, { text: "more", delivery: "if_idle" }))).toBe("SessionBusy")
    expect(yield* refusal(w.node.promptAsync(w.id, { text: 7 }))).toBe("InvalidInput")
    yield* w.say("hi")
    yield* w.idle
    expect(yield* w.transcript()).toEqual(["user: hello", "assistant: hi"])
  }),
)

it.effect.each(Object.keys(fates))("a caller that waits for a prompt that %s gets its turn", (fate) =>
  Effect.gen(function* () {
    const w = yield* routed(fate)
    const turn = yield* Effect.forkChild(w.node.prompt(w.id, { text: "hello" }))
    yield* w.say("hi")
    expect(yield* Fiber.join(turn)).toMatchObject({ outcome: { _tag: "Started" }, settlement: { _tag: "Answered" } })
    expect(yield* w.transcript()).toEqual(["user: hello", "assistant: hi"])
  }),
)
