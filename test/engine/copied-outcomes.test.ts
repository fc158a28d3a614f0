/** A passed call's outcome is stored with the call and in a report. A copy's model reads it once. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { textOf } from "keelson/protocol"
import { withOutcomesOnce } from "../../packages/engine/src/sessions/copies/history.js"
import { makeWorld } from "./world.js"

const afterPassedCall = Effect.gen(function* () {
  const w = yield* makeWorld()
  yield* w.send("pay the bill")
  yield* w.call(["pay"])
  const payment = yield* w.nextRun
  yield* w.send("how is it going?")
  yield* TestClock.adjust("10 seconds")
  yield* w.say("It is under way.")
  yield* payment.finish("receipt 7")
  yield* w.say("Paid.")
  yield* w.idle
  return w
})

const copies = {
  fork: (w) => w.sessions.fork(w.id),
  import: Effect.fnUntraced(function* (w) {
    const exported = yield* w.sessions.export(w.id)
    yield* w.sessions.remove(w.id)
    return (yield* w.sessions.import(exported)).info
  }),
}

it.effect.each(["fork", "import"])("%s: the model reads the outcome once", (kind) =>
  Effect.gen(function* () {
    const w = yield* afterPassedCall
    const { id } = yield* copies[kind](w)
    const { messages } = yield* w.sessions.messages(id)
    const call = messages.flatMap(({ parts }) => parts).find(({ type }) => type === "tool")
    expect(messages.find(({ info }) => info.report).info.report.partID).toBe(call.id)
    yield* w.sessions.promptAsync(id, { text: "which receipt?" })
    expect((yield* w.nextCall).texts.join().match(/receipt 7/g)).toHaveLength(1)
  }),
)

it.effect("a report keeps the outcome if it names no part, as in format 2, or if a summary keeps it", () =>
  Effect.gen(function* () {
    const w = yield* afterPassedCall
    const { messages } = yield* w.sessions.messages(w.id)
    const at = messages.findIndex(({ info }) => info.report)
    const { info, parts } = messages[at]
    const unnamed = { info: { ...info, report: { sessionID: w.id, objective: 0 } }, parts }
    const summary = { info: { ...messages.at(-1).info, summary: true, kept: [info.id] }, parts: [] }
    for (const history of [messages.with(at, unnamed), [...messages, summary]])
      expect(textOf(withOutcomesOnce(history)[at])).toContain("receipt 7")
  }),
)
