/** The intent classifier. A false redirect throws work away, so most of these guard against one. */
import { expect } from "vitest"
import { classifyIntent } from "../../packages/engine/src/control/intent/classify.js"
import { awkward, integer, listOf, oneOf, property, textOf } from "./property.js"

const intentOf = (text) => classifyIntent(text, { busy: true }).intent

const verbs = ["stop", "cancel", "abort", "halt", "pause", "quit"]
const halts = [...verbs, "never mind", "forget it", "wait, stop. start over", "停止", "arrête tout", "остановись"]
const others = [
  "keep going",
  "also add a test",
  "what is this?",
  "ok",
  "if it fails",
  "fix the login bug",
  "don't stop",
]

property(
  "any text has one intent, every time",
  { text: textOf([...awkward, ...halts, ...others, "\ud800"]) },
  ({ text }) => {
    expect(["redirect", "pure_continue", "mixed_continue", "new_request"]).toContain(intentOf(text))
    expect(classifyIntent(text, { busy: true })).toEqual(classifyIntent(text, { busy: true }))
  },
)

// oxfmt-ignore
const quotings = ['"@"', "'@'", "`@`", "``@``", "“@”", "「@」", "«@»", "\n```\n@\n```\n", "\n~~~sh\n@\n~~~\n", "\n> @\n", "\n````\n```\n@\n```\n````\n", "\n```\n~~~\n@\n```\n"]

property(
  "a quoted or fenced halt is no redirect",
  {
    halt: oneOf(...halts),
    form: oneOf(...quotings),
    before: oneOf("", "it printed ", "here's the log: ", "see this. "),
    after: oneOf("", " is what I see", ". Why?"),
    padding: oneOf(0, 1, 90, 400),
  },
  ({ halt, form, before, after, padding }) => {
    expect(intentOf(halt)).toBe("redirect")
    const lines = form.includes("\n@") ? "a line of the log\n".repeat(padding) : ""
    expect(intentOf(before + form.replace("@", `${lines}${halt}\n${lines}`.trim()) + after)).not.toBe("redirect")
  },
)

property(
  "a negated halt is no redirect",
  {
    opening: oneOf("", "please ", "ok, ", "no, ", "whatever you do, "),
    not: oneOf("don't", "don’t", "do not", "never", "no need to", "you don't have to", "I didn't say"),
    verb: oneOf(...verbs),
    rest: oneOf("", " now", " it", " the task", " working", "!", ", thanks"),
  },
  ({ opening, not, verb, rest }) => expect(intentOf(`${opening}${not} ${verb}${rest}`)).not.toBe("redirect"),
)

property(
  "case and spacing do not matter",
  {
    parts: listOf(oneOf(...halts, ...others), 3, 1),
    gap: oneOf(" ", "  ", "\t", "\u00a0", "\u3000"),
    edge: textOf([" ", "\n", "\r\n", "\t"], 3),
    every: integer(1, 4),
  },
  ({ parts, gap, edge, every }) => {
    const text = parts.join(", ")
    const recased = Array.from(text, (char, index) => (index % every === 0 ? char.toUpperCase() : char)).join("")
    expect(intentOf(edge + recased.replaceAll(" ", gap) + edge)).toBe(intentOf(text))
  },
)
