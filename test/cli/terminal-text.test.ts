import { describe, expect, it } from "vitest"
import { readAnswer } from "../../packages/cli/src/run/requests.js"
import { plainJson, plainLine, plainText, visibleText } from "../../packages/cli/src/terminal/plain-text.js"

describe("text for a terminal", () => {
  it("holds no control, wherever a stream is cut", () => {
    const text = "a\x1b[31mb\x1b]52;c;aGk=\x07c\x9b2Jd\re\x1bPf\u202eg"
    for (let cut = 0; cut <= text.length; cut++) {
      expect(plainText(text.slice(0, cut)) + plainText(text.slice(cut))).toMatch(/^[ -~]+$/)
    }
  })

  it("keeps tabs, newlines and every script", () => {
    expect(plainText("a\tb\r\n不要停 👩‍💻")).toBe("a\tb\n不要停 👩‍💻")
  })

  it("shortens a line", () => {
    expect(plainLine(" one\n two  three", 8)).toBe("one two…")
    expect(plainLine("ab😀😀", 4)).toBe("ab…")
  })

  it("hides nothing in a command that is to be approved", () => {
    expect(visibleText("ls \x1b]0; touch x \x07")).toBe("ls \\u001b]0; touch x \\u0007")
  })

  it("gives JSON that is safe to print and decodes to the same value", () => {
    const value = { text: "\x1b\x9b\x7f" }
    expect(plainJson(value)).toMatch(/^[ -~]+$/)
    expect(JSON.parse(plainJson(value))).toEqual(value)
  })
})

describe("a typed answer", () => {
  const options = ["red", "green"].map((label) => ({ label, description: "" }))
  it.each([
    ["2", false, ["green"]],
    ["1, 2", true, ["red", "green"]],
    ["3", false, ["3"]],
    ["1 more colour", true, ["1 more colour"]],
  ])("reads %j", (typed, multiple, answer) => {
    expect(readAnswer({ question: "Colour?", header: "", options, multiple }, typed)).toEqual(answer)
  })
})
