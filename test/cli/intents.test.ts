import { join } from "node:path"
import { Effect, Layer } from "effect"
import { Models, SessionControl } from "keelson/engine"
import { demoModel } from "keelson/providers"
import { expect, it } from "vitest"
import { readLabelled } from "../../packages/cli/src/intents/labelled.js"
import { score } from "../../packages/cli/src/intents/score.js"
import { scratch } from "../config/scratch.js"
import { makeWorld } from "./world.js"

const read = (text: string) => Effect.runPromise(readLabelled(join(scratch({ file: text }).directory, "file")))
const jsonl = (...rows) => rows.map((row) => JSON.stringify(row)).join("\n")

it("reads a file as Windows saves it, and counts blank lines", async () => {
  const text =
    '\uFEFF{"text":"a","intent":"redirect","cancel":"must"}\r\n\r\n{"text":"b","intent":"redirect","x":1}\r\n'
  expect(await read(text)).toMatchObject({
    messages: [
      { line: 1, busy: true },
      { line: 3, busy: false },
    ],
    unread: ["x"],
  })
})

it("names each bad line", async () => {
  await expect(read('{"text":"a","intent":"stop"}\n{"text":\n{"intent":"redirect"}')).rejects.toThrow(
    /line 1: intent: .*redirect.*line 2: expected one JSON object; line 3: text/,
  )
  await expect(read("\n")).rejects.toThrow("holds no messages")
})

it("asks the judge only where the rules are unsure, and keeps their reading when it gives no verdict", async () => {
  const never = { intent: "mixed_continue", cancel: "never" }
  const { messages } = await read(
    jsonl(
      { text: "sure", ...never },
      { text: "implied", intent: "redirect", cancel: "must", request: "migrate" },
      { text: "objects", ...never },
      { text: "objects, garbled", ...never },
    ),
  )
  const asked = []
  const control = Layer.succeed(SessionControl, {
    ...SessionControl.defaults,
    intent: (text) => ({ intent: "mixed_continue", rule: "r", unsure: text !== "sure" }),
    judge: ({ message, request }) => {
      asked.push(request ?? message)
      return { implied: "redirect", objects: "mixed_continue" }[message] ?? "hm"
    },
  })
  const { rules, judge } = await Effect.runPromise(
    Effect.provide(score(messages, false), Layer.merge(control, Models.layer(demoModel()))),
  )
  expect(asked).toEqual(["migrate", "objects", "objects, garbled"])
  expect(rules.harms.map(({ lines }) => lines)).toEqual([[], [], [], [2]])
  expect(judge.harms.map(({ lines }) => lines)).toEqual([[], [], [], []])
  expect(judge).toMatchObject({ asked: 3, answered: 2, nonsense: 1, silent: 0, failed: 0 })
})

it.each([
  [true, "0/1"],
  [false, "1/1"],
])("with holds: %s in the config, %s objections that cancel nothing are written over", async (holds, count) => {
  const world = makeWorld()
  world.write("keelson.json", JSON.stringify({ control: { holds } }))
  world.write("lines.jsonl", jsonl({ text: "that table is in production", intent: "redirect", cancel: "must" }))
  await world.keelson("trust")
  const { stdout } = await world.keelson("intents", "lines.jsonl")
  expect(stdout).toMatch(new RegExp(`wrote after an objection +${count} `))
})

it("the command prints the misread lines and the harms", async () => {
  const world = makeWorld()
  world.write("lines.jsonl", jsonl({ text: "stop", intent: "mixed_continue", cancel: "never" }))
  const { code, stdout } = await world.keelson("intents", "lines.jsonl")
  expect(code).toBe(0)
  expect(stdout).toMatch(/^1 +mixed_continue +redirect .* stop$[^]*wanted work cancelled +1\/1 [^]*Judge: none/m)
})
