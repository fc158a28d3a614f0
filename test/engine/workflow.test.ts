/** Workflows: what is stored, what runs again, and what is undone. */
import { expect, it } from "@effect/vitest"
import { Data, Deferred, Effect, Fiber, Schedule, Schema } from "effect"
import { TestClock } from "effect/testing"
import { Tool } from "keelson/engine"
import { makeWorld } from "./world.js"

const flow = (workflow) =>
  Tool.make({ name: "flow", description: "", input: Schema.Struct({}), workflow: (_, ops) => workflow(ops) })

/** Starts the workflow. `does` is an effect that logs its name, and `step` one with an undo. */
const started = Effect.fnUntraced(function* (body, options = {}) {
  const log = []
  const does = (name) => Effect.sync(() => (log.push(name), name))
  const deploy = (next) => [
    flow((ops) =>
      Effect.gen(() =>
        next({ ...ops, does, step: (name) => ops.once(name, does(name), { undo: (value) => does(`undo ${value}`) }) }),
      ),
    ),
  ]
  const w = yield* makeWorld({ tools: deploy(body), ...options })
  const outcome = yield* w.send("go")
  yield* w.call(["flow"])
  const waits = (waiting) => w.hear("session.status", ({ status }) => status.waiting === waiting)
  const restart = (next = body) => Effect.andThen(w.crash, w.start({ tools: deploy(next) }))
  return { ...w, log, outcome, waits, restart, result: Effect.map(w.nextCall, ({ last }) => last) }
})

const rest = Effect.replicateEffect(Effect.yieldNow, 50, { discard: true })

it.effect("it sleeps out of memory, takes a signal after a deploy that reorders it, and repeats nothing", () =>
  Effect.gen(function* () {
    const w = yield* started(function* ({ step, waitFor, does }) {
      yield* step("a")
      yield* step("b")
      return yield* Effect.ensuring(waitFor("paid", { timeout: "3 days" }), does("finally"))
    })
    yield* w.waits("signal")
    yield* rest
    expect(yield* w.journal.head(w.id)).toMatchObject({ asleep: true, owner: undefined })
    const { sessions } = yield* w.restart(function* ({ step, waitFor }) {
      return [yield* step("b"), yield* step("new"), yield* waitFor("paid")]
    })
    yield* sessions.signal(w.id, "paid", { at: 1 })
    expect([yield* w.result, w.log]).toEqual(['flow → ["b","new",{"at":1}]', ["a", "b", "new"]])
  }),
)

it.effect.each([
  [false, "flow → OutcomeUnknown", 1],
  [true, "flow → paid", 2],
])("a once that a crash cut (repeatable: %s)", ([repeatable, result, tries]) =>
  Effect.gen(function* () {
    const [keys, inside] = [[], yield* Deferred.make()]
    const w = yield* started(function* ({ once }) {
      const pay = ({ key }) =>
        keys.push(key) > 1 ? Effect.succeed("paid") : Effect.andThen(Deferred.succeed(inside, 1), Effect.never)
      return yield* Effect.catch(once("pay", pay, { repeatable }), ({ _tag }) => Effect.succeed(_tag))
    })
    yield* Deferred.await(inside)
    yield* w.restart()
    expect([yield* w.result, keys.length, new Set(keys).size]).toEqual([result, tries, 1])
  }),
)

class Declined extends Data.TaggedError("Declined") {}

it.effect("retries wait across a restart, and the last error keeps its tag and fields", () =>
  Effect.gen(function* () {
    const tries = []
    const w = yield* started(function* ({ once }) {
      const pay = ({ attempt }) => (tries.push(attempt), Effect.fail(new Declined({ code: attempt })))
      const retry = Schedule.max([Schedule.spaced("1 hour"), Schedule.recurs(2)])
      return yield* Effect.catchTag(once("pay", pay, { retry }), "Declined", ({ code }) =>
        Effect.succeed(`code ${code}`),
      )
    })
    yield* w.waits("timer")
    yield* w.restart()
    for (const made of [1, 2]) {
      yield* rest
      expect(tries.length).toBe(made)
      yield* TestClock.adjust("1 hour")
    }
    expect([yield* w.result, tries]).toEqual(["flow → code 3", [1, 2, 3]])
  }),
)

it.effect("a race has the same winner when it is replayed", () =>
  Effect.gen(function* () {
    const w = yield* started(function* ({ waitFor, approve }) {
      const winner = yield* Effect.race(waitFor("first"), waitFor("second"))
      yield* approve("manager")
      return winner
    })
    yield* w.waits("signal")
    yield* rest
    yield* w.sessions.signal(w.id, "second", "second")
    yield* w.sessions.signal(w.id, "first", "first")
    const { id } = yield* w.hear("call.deferred")
    yield* (yield* w.restart()).sessions.decide(id, { approved: true })
    expect(yield* w.result).toBe("flow → second")
  }),
)

it.effect("a failure undoes, newest first, and the model is told what stays", () =>
  Effect.gen(function* () {
    const w = yield* started(function* ({ step, once, does }) {
      yield* step("a")
      yield* once("mail", does("mail"))
      yield* step("b")
      yield* Effect.fail("no stock")
    })
    expect(yield* w.result).toBe("flow → no stock\nUndone: b, a.\nStays done: mail.")
    expect(w.log).toEqual(["a", "mail", "b", "undo b", "undo a"])
  }),
)

it.effect("an abort undoes a sleeping workflow, and the run ends as aborted", () =>
  Effect.gen(function* () {
    const w = yield* started(function* ({ step, sleep }) {
      yield* step("a")
      yield* sleep("night", "8 hours")
      yield* step("b")
    })
    yield* w.waits("timer")
    yield* rest
    yield* w.sessions.abort(w.id)
    yield* w.idle
    expect([w.log, w.count("session.notice"), (yield* w.ending(w.outcome))._tag]).toEqual([
      ["a", "undo a"],
      0,
      "Aborted",
    ])
    yield* w.send("what happened?")
    expect((yield* w.nextCall).texts.join("\n")).toContain("Undone: a.")
  }),
)

it.effect.each(["abort", "redirect"])("a stop before the body's result is stored undoes it (%s)", (how) =>
  Effect.gen(function* () {
    const [returned, stopped] = [yield* Deferred.make(), yield* Deferred.make()]
    const afterTool = () => Effect.andThen(Deferred.succeed(returned, undefined), Deferred.await(stopped))
    const w = yield* started(
      function* ({ step }) {
        return [yield* step("a"), yield* step("b")]
      },
      { hooks: { afterTool } },
    )
    yield* Deferred.await(returned)
    yield* Effect.forkChild(how === "abort" ? w.sessions.abort(w.id) : w.send("stop"))
    yield* rest
    yield* Deferred.succeed(stopped, undefined)
    if (how === "redirect") yield* w.say("stopped")
    yield* w.idle
    expect(w.log).toEqual(["a", "b", "undo b", "undo a"])
    yield* w.send("what happened?")
    expect((yield* w.nextCall).texts.join("\n")).toContain("Undone: b, a.")
  }),
)

it.effect("an operation that outlasts its grace and ends among the undos is undone next", () =>
  Effect.gen(function* () {
    const [charging, charged, undoing] = [yield* Deferred.make(), Promise.withResolvers(), yield* Deferred.make()]
    const w = yield* started(function* ({ step, once, does }) {
      yield* step("a")
      yield* once("b", does("b"), { undo: () => Effect.andThen(does("undo b"), Deferred.await(undoing)) })
      const charge = () => (Deferred.doneUnsafe(charging, Effect.void), charged.promise)
      yield* once("charge", charge, { undo: () => does("undo charge") })
    })
    yield* Deferred.await(charging)
    yield* w.sessions.abort(w.id)
    yield* rest
    yield* TestClock.adjust("5 seconds")
    yield* rest
    expect(w.log).toEqual(["a", "b", "undo b"])
    charged.resolve("charged")
    yield* Effect.promise(() => charged.promise)
    yield* rest
    yield* Deferred.succeed(undoing, undefined)
    yield* w.idle
    expect(w.log).toEqual(["a", "b", "undo b", "undo charge", "undo a"])
  }),
)

it.effect("a caller may hang up while its regenerate waits for the undos, and the turn is still made again", () =>
  Effect.gen(function* () {
    const [undoing, undone] = [yield* Deferred.make(), yield* Deferred.make()]
    const w = yield* started(function* ({ once, does, sleep }) {
      yield* once("a", does("a"), { undo: () => Effect.andThen(Deferred.succeed(undoing, 1), Deferred.await(undone)) })
      yield* sleep("night", "8 hours")
    })
    yield* w.waits("timer")
    const caller = yield* Effect.forkChild(w.sessions.regenerate(w.id))
    yield* Deferred.await(undoing)
    yield* Fiber.interrupt(caller)
    yield* Deferred.succeed(undone, undefined)
    expect(yield* w.result).toBe("go")
  }),
)

it.effect("a rewind undoes one that has finished", () =>
  Effect.gen(function* () {
    const w = yield* started(function* ({ step }) {
      return yield* step("a")
    })
    yield* w.say("done")
    yield* w.idle
    yield* w.sessions.rewind(w.id, { before: w.outcome.messageID })
    yield* w.idle
    expect(w.log).toEqual(["a", "undo a"])
  }),
)

it.effect("a subagent gives its typed answer", () =>
  Effect.gen(function* () {
    const w = yield* started(function* ({ agent }) {
      return yield* agent("risk", {
        agent: "general",
        text: "Assess.",
        output: Schema.Struct({ high: Schema.Boolean }),
      })
    })
    const child = yield* w.nextCall
    yield* child.call([child.request.tools.at(-1).name, { high: true }])
    expect(yield* w.result).toBe('flow → {"high":true}')
  }),
)

it.effect.each([
  [({ step }) => step("a"), "a is used twice"],
  [({ once }) => once("big", Effect.succeed(new Map())), "big ran, and its result is not JSON: it holds a Map"],
  [({ sleep }) => sleep("nap", "soon"), "nap cannot run"],
  [({ agent }) => agent("risk", { agent: "nobody", text: "x" }), "risk names the agent nobody"],
])("bad use is the call's error, which the body cannot catch: %#", ([misuse, said]) =>
  Effect.gen(function* () {
    const w = yield* started(function* (ops) {
      yield* ops.step("a")
      return yield* Effect.catchCause(misuse(ops), () => Effect.succeed("caught"))
    })
    expect(yield* w.result).toMatch(new RegExp(`${String(said)}[^]*Undone: a`))
  }),
)
