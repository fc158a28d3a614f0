import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { classifyIntent, makeIntentRules } from "../../packages/engine/src/control/intent/classify.js"

const idle = (text) => classifyIntent(text, { busy: false })
const busy = (text) => classifyIntent(text, { busy: true })

// The messages are model-written and model-labelled. A label is what the writer means, which the rules may only suspect.
const messages = readFileSync(new URL("messages.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))

const sure = (intent) => ({ intent, rule: expect.any(String) })
const steers = expect.objectContaining({ intent: "mixed_continue", unsure: true })
const held = { ...sure("mixed_continue"), unsure: true, objects: true }

const readings = {
  "stop-order": sure("redirect"),
  objection: held,
  "negated-stop": sure("pure_continue"),
  "quote-or-paste": steers,
  "drop-one-part": steers,
  "look-only": held,
  "other-stop": steers,
  remark: steers,
  continue: sure("pure_continue"),
  assent: { ...sure("pure_continue"), unsure: true },
  "continue-and-add": sure("mixed_continue"),
  "new-topic": sure("new_request"),
}

it.each(messages)("$kind: $text", ({ kind, text }) => expect(busy(text)).toEqual(readings[kind]))

it.each(["Write a parser for the config file.", "how is it going?", "", " \n", "🦆"])(
  "%j is unsure, and holds nothing",
  (text) => {
    expect(busy(text)).toEqual({ intent: "mixed_continue", rule: "default", unsure: true })
    expect(idle(text)).toEqual({ intent: "new_request", rule: "default", unsure: true })
  },
)

it("an idle remark about the work is no new request", () => {
  expect(idle("also add an index")).toEqual({ intent: "mixed_continue", rule: "en/amend", unsure: true })
})

it("an objection beside a continue holds a busy session, and lets an idle one resume", () => {
  expect(busy("keep going, but don't touch the schema")).toEqual(held)
  expect(idle("keep going, but don't touch the schema")).toEqual(sure("mixed_continue"))
})

describe("a host's phrases", () => {
  const rules = makeIntentRules([
    { phrase: "belay that", intent: "redirect" },
    { phrase: "Down tools, all hands!", intent: "redirect" },
    { phrase: "توقف", intent: "redirect" },
    { phrase: "x.*", intent: "redirect" },
    { phrase: "cancel it", intent: "mixed_continue" },
    { phrase: "make it so", intent: "pure_continue" },
  ])

  it.each([
    ["please belay that", "redirect"],
    ["Ok, belay that!", "redirect"],
    ["down tools, all hands", "redirect"],
    ["توقف", "redirect"],
    ["down tools", "mixed_continue"],
    ["don't belay that", "mixed_continue"],
    ['he said "belay that"', "mixed_continue"],
    ["if it fails, belay that", "mixed_continue"],
    ["xyz", "mixed_continue"],
    ["please cancel it", "mixed_continue"],
    ["make it so", "pure_continue"],
    ["make it so, and add a test", "mixed_continue"],
    ["make it so. no, stop", "redirect"],
  ])("%j is %s", (text, intent) => expect(rules(text, { busy: true }).intent).toBe(intent))

  it.each(["", "  ", "?!", '"quoted"'])("%j is refused", (phrase) => {
    expect(() => makeIntentRules([{ phrase, intent: "redirect" }])).toThrow(/at least one word/)
  })
})

it.each([
  "do not stop",
  "não pare",
  "n'arrête pas",
  "止めないで",
  "if it fails, stop",
  "如果报错，停止",
  'it printed "error, stop"',
  "```\nstop\n```",
  "see:\n```\nstop",
  "> stop",
  "````\n```\nstop\n```\n````",
  "I didn't say abort",
  "> stop\nis what he wrote",
  "the menu has\n- stop\n- cancel",
  "add play, pause, stop",
  "pause, rewind, fast forward: implement these",
  "cancel, save, export: translate these",
  "abort, retry, fail - these are the choices",
  "Cancel: closes the dialog without saving",
  "button text: Stop",
  "run the tests and stop",
  "stop and restart nginx",
  "cancel and save are broken",
  "stop. no, sorry, keep going",
])("%j is no redirect", (text) => {
  expect(busy(text).intent).not.toBe("redirect")
})

describe("a 16 MB paste", () => {
  const paste = (unit) => unit.repeat(2 ** 24 / unit.length)

  it("leaves the words before and after it readable", () => {
    const log = paste("2031-01-01 job ok\n")
    expect(busy(`stop, look at this\n${log}`).intent).toBe("redirect")
    expect(busy(`${log}please stop`).intent).toBe("redirect")
  })

  it("gives no orders from inside a code block", () => {
    expect(busy(`explain this\n\`\`\`\n${paste("stop\n")}\`\`\``).intent).toBe("mixed_continue")
  })

  it.each(["a", "ok ", "“", "'", ", ", "好", "这个", "and ", "it "])("of %j ends as no redirect", (unit) => {
    expect(busy(`x${paste(unit)}x`).intent).not.toBe("redirect")
  })
})
