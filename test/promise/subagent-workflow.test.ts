/** Going back to before a subagent undoes its workflows, as it does the session's own. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { hosted, never, rest } from "./workflow-world.js"

const delegated = Effect.fnUntraced(function* (body) {
  const w = yield* hosted(body)
  const { messageID: before } = yield* w.send("delegate")
  yield* rest
  const [child] = yield* w.acme.list({ parentID: w.id })
  return { w, before, child, rewind: Effect.andThen(w.acme.rewind(w.id, { before }), rest) }
})

it.effect("a rewind undoes it, newest first, and the model is told what stays", () =>
  Effect.gen(function* () {
    const sessions = new Set()
    const { w, before, child, rewind } = yield* delegated(async ({ step, sessionID }) => {
      sessions.add(sessionID)
      for (const name of ["a", "b"]) await step(name)
      return await step("mail", { undo: undefined })
    })
    const { changes } = yield* w.acme.previewRewind(w.id, { before })
    expect(changes.map(({ name, action }) => `${action} ${name}`)).toEqual([
      "stays flow: mail",
      "restore flow: b",
      "restore flow: a",
    ])
    yield* rewind
    expect(w.log).toEqual(["a", "b", "mail", "undo b", "undo a"])
    expect([...sessions]).toEqual([child.id])
    expect(yield* w.told).toMatch(/Undone: b, a\.\s+Stays done: mail\./)
  }),
)

it.effect("it is undone once, though the subagent's own session is rewound too", () =>
  Effect.gen(function* () {
    const { w, child, rewind } = yield* delegated(({ step }) => step("a"))
    yield* rewind
    const [first] = (yield* w.acme.messages(child.id)).messages
    yield* Effect.andThen(w.acme.rewind(child.id, { before: first.info.id }), rest)
    expect(w.log).toEqual(["a", "undo a"])
  }),
)

it.effect("the undoing goes on after a crash", () =>
  Effect.gen(function* () {
    const body =
      (more) =>
      async ({ step }) => (await step("a"), step("b", more))
    const { w, rewind } = yield* delegated(body({ undo: never }))
    yield* rewind
    expect(w.log).toEqual(["a", "b"])
    yield* w.deploy(body({}))
    expect(w.log.filter((line) => line === "undo a")).toHaveLength(1)
  }),
)

it.effect("a regenerate undoes it before it is done again", () =>
  Effect.gen(function* () {
    const { w } = yield* delegated(({ step }) => step("a"))
    yield* Effect.all([w.acme.regenerate(w.id), rest, rest])
    expect(w.log).toEqual(["a", "undo a", "a"])
  }),
)

it.effect("a regenerate keeps it whole, and in the model's view, if a step cannot be undone", () =>
  Effect.gen(function* () {
    const { w } = yield* delegated(async ({ step }) => (await step("a"), step("mail", { undo: undefined })))
    yield* Effect.all([w.acme.regenerate(w.id), rest, rest])
    expect(w.log).not.toContain("undo a")
    expect(yield* w.told).toMatch(/stays done[^]*flow/)
  }),
)

it.effect("one that is still open is undone once", () =>
  Effect.gen(function* () {
    const { w } = yield* delegated(async ({ step, waitFor }) => (await step("a"), waitFor("settled")))
    yield* Effect.all([w.acme.regenerate(w.id, { prompt: { text: "hello" } }), rest, rest])
    expect(w.log).toEqual(["a", "undo a"])
  }),
)
