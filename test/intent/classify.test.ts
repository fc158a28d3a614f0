import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { classifyIntent } from "../../packages/engine/src/control/intent/classify.js"

const idle = (text) => classifyIntent(text, { busy: false })
const busy = (text) => classifyIntent(text, { busy: true })

describe("rules", () => {
  it.each([
    ["stop, fix the login bug instead", "redirect", "en/halt"],
    ["forget the migration, what is 2+2?", "redirect", "en/abandon"],
    ["hold on", "redirect", "en/pause"],
    ["別寫了，先看一下日誌", "redirect", "zh/halt"],
    ["Ｃｏｎｔｉｎｕｅ！", "pure_continue", "en/continue"],
    ["不要停", "pure_continue", "zh/continue"],
    ["don't stop, and also add a stop button", "mixed_continue", "en/continue-and-add"],
    ["unrelated: also how big is the repo", "new_request", "en/new-topic"],
    ["forget the emoji, just use text", "mixed_continue", "en/drop-detail"],
    ["scrap the table, a list is fine", "mixed_continue", "en/drop-detail"],
    ["never mind the trailing commas", "mixed_continue", "en/drop-detail"],
    ["forget the Redis approach, just use postgres", "redirect", "en/abandon"],
    ["forget the styling, fix the login bug", "redirect", "en/abandon"],
    ["stop, add these", "redirect", "en/halt"],
    ["stop, bad idea, too risky", "redirect", "en/halt"],
    ["stop using var", "mixed_continue", "en/amend"],
    ["hold on, also add an index", "mixed_continue", "en/amend"],
    ["when the queue is empty, stop", "mixed_continue", "en/conditional-halt"],
    ["and write a test", "mixed_continue", "en/follow-on"],
    ["yes, the second", "mixed_continue", "en/agree-and-add"],
    ["What is 2+2?", "new_request", "en/question"],
    ["rewrite the parser", "new_request", "en/task"],
    ["login is broken", "new_request", "en/report"],
    ["olvídalo", "redirect", "es/halt"],
    ["deixa pra lá", "redirect", "pt/halt"],
    ["arrête tout", "redirect", "fr/halt"],
    ["hör sofort auf", "redirect", "de/halt"],
    ["остановись", "redirect", "ru/halt"],
    ["中止してください", "redirect", "ja/halt"],
    ["그만해", "redirect", "ko/halt"],
  ])("%s is %s by %s, busy or not", (text, intent, rule) => {
    expect(busy(text)).toEqual({ intent, rule })
    expect(idle(text)).toEqual({ intent, rule })
  })

  it.each(["mark-12-text", "note <3>", "", " \n", "🦆"])("%j falls to the session's state", (text) => {
    expect(busy(text)).toEqual({ intent: "mixed_continue", rule: "default" })
    expect(idle(text)).toEqual({ intent: "new_request", rule: "default" })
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
    expect(busy(`explain this\n\`\`\`\n${paste("stop\n")}\`\`\``).intent).toBe("new_request")
  })

  it.each(["a", "ok ", "“", "'", ", ", "好", "这个", "and ", "it "])("of %j ends as no redirect", (unit) => {
    expect(busy(`x${paste(unit)}x`).intent).not.toBe("redirect")
  })
})

// The fourth set was chosen to mislead, and still holds messages that the rules get wrong.
it.each([
  { file: "first.txt", atLeast: 0.98, falseRedirects: 0 },
  { file: "second.txt", atLeast: 0.98, falseRedirects: 0 },
  { file: "third.txt", atLeast: 0.98, falseRedirects: 0 },
  { file: "fourth.txt", atLeast: 0.93, falseRedirects: 2 },
  { file: "fifth.txt", atLeast: 0.95, falseRedirects: 0 },
  { file: "sixth.txt", atLeast: 0.98, falseRedirects: 0 },
  { file: "seventh.txt", atLeast: 0.98, falseRedirects: 0 },
])("$file is read at least $atLeast right", ({ file, atLeast, falseRedirects }) => {
  const sections = readFileSync(new URL(`messages/${file}`, import.meta.url), "utf8")
    .split(/^\[(?=\w+\]$)/m)
    .slice(1)
  const results = sections.flatMap((section) => {
    const [heading, ...lines] = section.trim().split("\n")
    return lines.map((line) => ({ line, label: heading.slice(0, -1), ...idle(line.replaceAll("\\n", "\n")) }))
  })
  const wrong = results.filter(({ label, intent }) => label !== intent)
  const report = JSON.stringify(wrong, null, 1)
  expect(wrong.filter(({ intent }) => intent === "redirect").length, report).toBeLessThanOrEqual(falseRedirects)
  expect(1 - wrong.length / results.length, report).toBeGreaterThanOrEqual(atLeast)
})
