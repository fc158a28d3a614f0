import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Stream } from "effect"
import { TestClock } from "effect/testing"
import { demoModel } from "keelson/providers"
import { ask, user } from "./connect.js"

const tools = ["glob", "todowrite"].map((name) => ({ name, description: "", parameters: {} }))
const play = Effect.fnUntraced(function* (model, ...messages) {
  const call = yield* Effect.forkChild(Stream.runCollect(model.stream(ask({ messages, tools }))))
  yield* TestClock.adjust("1 minute")
  const events = yield* Fiber.join(call)
  return {
    text: events.map((event) => event.text ?? "").join(""),
    call: events.find((event) => event.type === "tool-call"),
  }
})
const answered = (call, output) => ({ role: "assistant", content: [{ type: "tool", name: call.name, output }] })

it.effect.each(["hello", "stop the slow job", "execute"])("%j gets the menu, which says that it is no AI", (prompt) =>
  Effect.gen(function* () {
    expect((yield* play(demoModel(), user("slow"), user(prompt))).text).toMatch(/a script, not an AI.*`rate limit`/s)
  }),
)

it.effect("the slow job streams thirty steps", () =>
  Effect.gen(function* () {
    expect((yield* play(demoModel(), user("slow"))).text.match(/- step/g)).toHaveLength(30)
  }),
)

it.effect("the rate limit states a wait and lifts on the third try, each time that it is asked for", () =>
  Effect.gen(function* () {
    const model = demoModel()
    for (const history of [[user("rate limit")], [user("rate limit"), user("rate limit")]]) {
      for (const _ of [1, 2]) {
        expect(yield* Effect.flip(play(model, ...history))).toMatchObject({
          status: 429,
          headers: { "retry-after": "2" },
        })
      }
      expect((yield* play(model, ...history)).text).toContain("third try")
    }
  }),
)

it.effect("the quota is spent, and the cut stream recovers", () =>
  Effect.gen(function* () {
    expect((yield* Effect.flip(play(demoModel(), user("quota")))).body.error.code).toBe("insufficient_quota")
    const model = demoModel()
    expect((yield* Effect.flip(play(model, user("cut")))).transport).toBe("reset")
    expect((yield* play(model, user("cut"))).text).toContain("whole")
  }),
)

it.effect("the tool's result is shown", () =>
  Effect.gen(function* () {
    const { call } = yield* play(demoModel(), user("tool"))
    expect((yield* play(demoModel(), user("tool"), answered(call, "README.md"))).text).toContain("README.md")
  }),
)

it.effect("the todos are worked through to the end", () =>
  Effect.gen(function* () {
    const history = [user("todos")]
    const completed = []
    for (let step = yield* play(demoModel(), ...history); step.call; step = yield* play(demoModel(), ...history)) {
      completed.push(JSON.parse(step.call.arguments).todos.filter((todo) => todo.status === "completed").length)
      history.push(answered(step.call, "ok"))
    }
    expect(completed).toEqual([0, 1, 2, 3])
  }),
)
