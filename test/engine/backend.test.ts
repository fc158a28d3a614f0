import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Queue } from "effect"
import { TestClock } from "effect/testing"
import { main, makeWorld, todo } from "./world.js"

const ls = { callID: "c1", name: "bash", input: { command: "ls" } }
const askToRun = [{ permission: "bash", patterns: ["ls"] }]

/** A world whose default agent is an outside one, with turns that the test plays by hand. */
const withBackend = Effect.gen(function* () {
  const turns = yield* Queue.unbounded()
  const reaped = []
  const backend = {
    model: { providerID: "acp", modelID: "outside" },
    reap: ({ id }) => Effect.sync(() => void reaped.push(id)),
    turn: Effect.fnUntraced(function* (turn) {
      const [result, over] = [yield* Deferred.make(), yield* Deferred.make()]
      const end = (reason = "stop") => Deferred.succeed(result, { reason })
      const texts = turn.content.map(({ text }) => text)
      yield* Queue.offer(turns, {
        ...turn,
        texts,
        end,
        fail: (failure) => Deferred.fail(result, failure),
        over: Deferred.await(over),
      })
      return yield* Effect.ensuring(Deferred.await(result), Deferred.succeed(over, undefined))
    }),
  }
  const world = yield* makeWorld({
    agents: [{ name: "outside", backend }, { name: "build" }],
    secrets: ["hunter2-hunter2"],
  })
  const unsentTurn = Queue.take(turns)
  return {
    ...world,
    reaped,
    unsentTurn,
    nextTurn: Effect.tap(unsentTurn, ({ sending }) => sending),
    waitingTurns: Queue.size(turns),
  }
})

it.effect("a turn is one step, with its text and calls in order and no reminder after it", () =>
  Effect.gen(function* () {
    const w = yield* withBackend
    const outcome = yield* w.send("list the files")
    const turn = yield* w.nextTurn
    yield* turn.say("text", "Looking.")
    yield* turn.callStarted(ls)
    yield* turn.callEnded(ls, { output: "a.txt hunter2-hunter2" })
    yield* turn.writeTodos([todo("open")])
    yield* turn.say("text", "One file.")
    expect(yield* w.transcript()).toContain("assistant: Looking.\nOne file.")
    yield* turn.end()
    const { info, parts } = yield* w.sessions.message(w.id, (yield* w.ending(outcome)).replyID)
    expect(info).toMatchObject({ providerID: "acp", finish: "stop" })
    expect(parts).toMatchObject([
      { text: "Looking." },
      { state: { output: expect.not.stringContaining("hunter2") } },
      { text: "One file." },
    ])
    expect((yield* w.send("now you", { agent: "build" })).model).toEqual(main)
  }),
)

it.effect("an addition waits for the turn's end, a redirect cancels it, and the agent's id outlives a restart", () =>
  Effect.gen(function* () {
    const w = yield* withBackend
    yield* w.send("one")
    const first = yield* w.nextTurn
    yield* first.opened("thread-1")
    yield* w.send("also two")
    expect(yield* w.waitingTurns).toBe(0)
    yield* first.end()
    const second = yield* w.nextTurn
    yield* w.send("stop, do three instead")
    yield* second.over
    yield* second.say("text", "late")
    const third = yield* w.nextTurn
    yield* third.end()
    yield* w.idle
    expect([second.texts, third.texts]).toEqual([["also two"], ["stop, do three instead"]])
    expect((yield* w.transcript()).join()).not.toContain("late")
    yield* w.shutDown
    yield* (yield* w.start()).sessions.promptAsync(w.id, { text: "four" })
    expect(yield* w.nextTurn).toMatchObject({ resume: "thread-1", texts: ["four"] })
  }),
)

it.effect("a prompt is sent again after a crash only if it cannot have reached the agent", () =>
  Effect.gen(function* () {
    const w = yield* withBackend
    const outcome = yield* w.send("pay")
    yield* w.unsentTurn
    yield* w.crash
    const second = yield* w.start()
    const turn = yield* w.nextTurn
    expect(turn.texts).toEqual(["pay"])
    yield* turn.callStarted({ ...ls, name: "look" })
    yield* second.crash
    const { sessions } = yield* w.start()
    expect((yield* w.ending(outcome, sessions)).failure).toMatchObject({ _tag: "Interrupted", rule: "prompt-was-sent" })
    expect([w.reaped.at(-1), yield* w.waitingTurns]).toEqual([turn.id, 0])
  }),
)

it.effect("a failure is screened and saved, its text stays out, and its retry hint is not obeyed", () =>
  Effect.gen(function* () {
    const w = yield* withBackend
    const outcome = yield* w.send("hi")
    const turn = yield* w.nextTurn
    yield* turn.say("text", "stream disconnected")
    yield* turn.fail({
      _tag: "Overloaded",
      stage: "prompt",
      message: "Internal error",
      retryHint: true,
      ids: { key: "hunter2-hunter2" },
    })
    expect((yield* w.ending(outcome)).failure).toMatchObject({
      retryHint: true,
      ids: { key: expect.not.stringContaining("hunter2") },
    })
    yield* TestClock.adjust("1 minute")
    expect([yield* w.transcript(), yield* w.waitingTurns]).toEqual([["user: hi", "assistant: "], 0])
  }),
)

it.effect("cancellation and refusal keep their own meaning", () =>
  Effect.gen(function* () {
    const w = yield* withBackend
    for (const [reason, settlement] of [
      ["cancelled", { _tag: "Aborted", reason: "agent" }],
      ["refusal", { failure: { _tag: "ContentFiltered" } }],
    ]) {
      const outcome = yield* w.send("hi")
      const turn = yield* w.nextTurn
      yield* turn.say("text", "I will not.")
      yield* turn.end(reason)
      expect(yield* w.ending(outcome)).toMatchObject(settlement)
      expect((yield* w.transcript()).at(-1)).toBe("assistant: I will not.")
    }
  }),
)

it.effect("its permission requests are the session's: allowed, dismissed or rejected", () =>
  Effect.gen(function* () {
    const w = yield* withBackend
    const outcome = yield* w.send("hi")
    const turn = yield* w.nextTurn
    const replies = [
      (id) => w.sessions.replyPermission(id, "once"),
      () => w.send("also this"),
      (id) => w.sessions.replyPermission(id, "reject"),
    ]
    const permitted = []
    for (const [index, reply] of replies.entries()) {
      const answering = Effect.flatMap(w.hear("permission.asked"), ({ id }) => reply(id))
      permitted.push(
        (yield* Effect.all([turn.permit({ ...ls, callID: `c${index}` }, askToRun), answering], { concurrency: 2 }))[0],
      )
    }
    expect(permitted).toEqual([true, false, false])
    yield* turn.over
    expect(yield* w.ending(outcome)).toEqual({ _tag: "Aborted", reason: "rejected" })
  }),
)
