import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import { makeWorld, refusal } from "./world.js"

const task = ["task", { description: "look", prompt: "CHILD", subagent_type: "general" }]

/** A session with a child and a grandchild, whose removal by a second engine is held at the grandchild. */
const midRemoval = Effect.gen(function* () {
  const w = yield* makeWorld()
  const child = yield* w.sessions.create({ parentID: w.id })
  const grandchild = yield* w.sessions.create({ parentID: child.id })
  const [reached, released] = [yield* Deferred.make(), yield* Deferred.make()]
  const remove = w.journal.remove.bind(w.journal)
  const held = Effect.andThen(Deferred.succeed(reached, undefined), Deferred.await(released))
  Object.assign(w.journal, {
    remove: (commit) => (commit.sessionID === grandchild.id ? Effect.andThen(held, remove(commit)) : remove(commit)),
  })
  const remover = yield* w.start()
  const removal = yield* Effect.forkChild(remover.sessions.remove(w.id))
  yield* Deferred.await(reached)
  const finish = Effect.andThen(Deferred.succeed(released, undefined), Fiber.join(removal))
  return { w, child, remover, finish }
})

it.effect("a session that is being deleted takes no prompt, and nor does one below it", () =>
  Effect.gen(function* () {
    const { w, child, remover, finish } = yield* midRemoval
    for (const id of [w.id, child.id]) {
      expect(yield* refusal(remover.sessions.promptAsync(id, { text: "one more" }))).toBe("SessionNotFound")
    }
    yield* finish
    expect([yield* w.sessions.list(), yield* w.unansweredCalls]).toEqual([[], 0])
  }),
)

it.effect("the subagents that another process starts during a deletion go too, at any depth", () =>
  Effect.gen(function* () {
    const { w, remover, finish } = yield* midRemoval
    yield* w.send("one more")
    yield* w.call(task)
    yield* w.call(task)
    yield* w.call(["pay"])
    yield* w.nextRun
    yield* w.crash
    yield* finish
    expect([yield* remover.sessions.list(), w.reaped.length]).toEqual([[], 1])
  }),
)

it.effect("a deletion is refused if another process has begun a run since, and commands are taken again", () =>
  Effect.gen(function* () {
    const { w, remover, finish } = yield* midRemoval
    yield* w.send("one more")
    expect(yield* refusal(finish)).toBe("OwnedElsewhere")
    yield* w.say("done")
    yield* w.idle
    yield* remover.sessions.promptAsync(w.id, { text: "again" })
    expect((yield* w.nextCall).last).toBe("again")
  }),
)
