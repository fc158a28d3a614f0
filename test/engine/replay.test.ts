import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Compactor, readReport, Recovery, RetryPolicy, SessionControl } from "keelson/engine"
import { assertReplays } from "keelson/testing"
import { httpFault, makeWorld } from "./world.js"

/** What a replay of the world's session complains of, if anything. */
const complaint = (w, options = {}) =>
  Effect.flatMap(readReport(w.journal, w.id), (report) =>
    Effect.promise(() =>
      assertReplays(report, options).then(
        () => "",
        ({ message }) => message,
      ),
    ),
  )

const chat = Effect.fnUntraced(function* (w, text) {
  const outcome = yield* w.send(text)
  yield* w.say("Done.")
  yield* w.ending(outcome)
  return outcome
})

const controlWith = (rules) => Layer.succeed(SessionControl, { ...SessionControl.defaults, ...rules })

it.effect("a replay fails a layer that shows the model something else, also after a rewind", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* chat(w, "one")
    const { messageID } = yield* chat(w, "two")
    yield* w.sessions.rewind(w.id, { before: messageID })
    yield* chat(w, "three")
    const render = (view) => SessionControl.defaults.render(view)
    expect(yield* complaint(w, { control: controlWith({ render: (view) => render(view) }) })).toBe("")
    expect(yield* complaint(w, { control: controlWith({ render: () => [] }) })).toContain("the model is shown nothing")
    const control = controlWith({ render: (view) => render(view).filter((m) => !JSON.stringify(m).includes("three")) })
    expect(yield* complaint(w, { control })).toMatch(/the model is shown .*three/)
    expect(yield* complaint(w, { control, recordedWith: { control } })).toBe("")
  }),
)

it.effect("a replay fails an empty request for a summary", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* chat(w, "one")
    const outcome = yield* w.send("two")
    yield* w.fail(httpFault(400, { message: "prompt is too long" }))
    yield* w.say("A summary.")
    yield* w.say("Done.")
    yield* w.ending(outcome)
    const compactor = Layer.succeed(Compactor, { ...Compactor.defaults, request: () => ({ system: "", messages: [] }) })
    expect(yield* complaint(w)).toBe("")
    expect(yield* complaint(w, { compactor })).toContain("the request for a summary holds nothing")
  }),
)

it.effect("a replay fails a depth that forbids a recorded task", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ agents: [{ name: "build" }, { name: "helper", mode: "subagent" }] })
    const outcome = yield* w.send("delegate")
    yield* w.call(["task", { description: "look", prompt: "look", subagent_type: "helper" }])
    yield* w.say("Found.")
    yield* w.say("Done.")
    yield* w.ending(outcome)
    expect(yield* complaint(w, { limits: { subagentDepth: 1 } })).toBe("")
    expect(yield* complaint(w, { limits: { subagentDepth: 0 } })).toContain("the task is refused")
  }),
)

it.effect("a replay fails a rule that would repeat a payment after a crash", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const outcome = yield* w.send("pay")
    yield* w.call(["pay"])
    yield* w.nextRun
    yield* w.crash
    const { sessions } = yield* w.start()
    yield* w.say("I will check.")
    yield* w.ending(outcome, sessions)
    const recovery = Layer.succeed(Recovery, { ...Recovery.defaults, mayRepeat: () => true })
    expect(yield* complaint(w)).toBe("")
    expect(yield* complaint(w, { recovery })).toContain("Recovery.mayRepeat answers true")
  }),
)

it.effect("a replay names what it did not check, and refuses a layer that it cannot use", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* chat(w, "one")
    const report = yield* readReport(w.journal, w.id)
    const recovery = Layer.succeed(Recovery, { ...Recovery.defaults, mayRepeat: () => true })
    const { notChecked } = yield* Effect.promise(() =>
      assertReplays(report, { recovery, limits: { toolOutputBytes: 1 } }),
    )
    expect(notChecked).toEqual(["Recovery.mayRepeat", "limits.toolOutputBytes"])
    expect(yield* complaint(w, { permissions: Layer.empty })).toContain("permissions: ")
  }),
)

it.effect("a replay puts a recorded mend to the policy", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const outcome = yield* w.send("hi")
    yield* w.fail(httpFault(400, { message: "roles must alternate" }))
    yield* w.say("Done.")
    yield* w.ending(outcome)
    expect(yield* complaint(w)).toBe("")
    const retryPolicy = RetryPolicy.layerWith({ attempts: 1 })
    expect(yield* complaint(w, { retryPolicy })).toContain("the run fails with InvalidRequest")
  }),
)

it.effect("a report from before commands were stored is still decided again", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const outcome = yield* w.send("belay that")
    yield* w.call(["echo", { text: "hi" }])
    yield* w.say("Done.")
    yield* w.ending(outcome)
    const report = yield* readReport(w.journal, w.id)
    const commits = report.commits.map((one) => ({
      ...one,
      events: one.events.filter(({ _tag }) => _tag !== "Commanded"),
    }))
    expect((yield* Effect.promise(() => assertReplays({ ...report, commits }))).same).toBe(4)
    const control = SessionControl.layerWith({ phrases: [{ phrase: "belay that", intent: "redirect" }] })
    yield* Effect.promise(() => assertReplays({ ...report, commits }, { control, expect: "is read as redirect" }))
  }),
)

it.effect("the timeline shows a rewind", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const { messageID: before } = yield* chat(w, "one")
    yield* w.sessions.rewind(w.id, { before })
    expect((yield* w.sessions.timeline(w.id)).at(-1)).toMatchObject({ _tag: "Rewound", before, removed: 2 })
  }),
)
