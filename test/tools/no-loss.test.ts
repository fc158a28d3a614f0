import { existsSync, readFileSync, renameSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { secret, workspace } from "./workspace.js"

const afterRead = async (content, page = {}) => {
  const w = workspace({ a: content })
  await w.run("read", { filePath: "a", ...page })
  return w
}
const write = (content) => ({ filePath: "a", content })
const edit = (oldString, newString, more = {}) => ({ filePath: "a", oldString, newString, ...more })

describe("a change made since the read", () => {
  it("survives a write, even after an edit elsewhere, until it has been read", async () => {
    const w = await afterRead("one\n")
    writeFileSync(w.path("a"), "one\nmine\n")
    expect(await w.error("write", write("1\n"))).toContain("has changed")
    expect(await w.error("edit", edit("n", "N", { replaceAll: true }))).toContain("has changed")
    await w.run("edit", edit("one", "two"))
    expect(await w.error("write", write("2\n"))).toContain("has changed")
    expect(w.text("a")).toBe("two\nmine\n")
    await w.run("read", { filePath: "a" })
    await w.run("write", write("2\nmine\n"))
    expect(w.text("a")).toBe("2\nmine\n")
  })

  it("is neither the model's own change nor a save of the same bytes", async () => {
    const w = await afterRead("one\n")
    utimesSync(w.path("a"), 1, 1)
    await w.run("edit", edit("one", "two"))
    await w.run("write", write("three\n"))
    await w.run("write", write("four\n"))
    expect(w.text("a")).toBe("four\n")
  })
})

describe("what read hid", () => {
  const long = "x".repeat(3000)
  const cut = `${"x".repeat(2000)}… (line cut)`

  it.each([
    ["a BOM and CRLF", "\uFEFFa\r\nb\r\n", "a\nc\n", "\uFEFFa\r\nc\r\n"],
    ["mixed endings", "a\r\nb\nc\r\n", "a\nb\nnew\nc\n", "a\r\nb\nnew\r\nc\r\n"],
    ["a secret", `key=${secret}\nport=1\n`, "key=[redacted]\nport=2\n", `key=${secret}\nport=2\n`],
    ["a long line", `${long}\nb\n`, `${cut}\nc\n`, `${long}\nc\n`],
  ])("is kept by a write: %s", async (_, before, content, after) => {
    const w = await afterRead(before)
    await w.run("write", write(content))
    expect(w.text("a")).toBe(after)
  })

  it.each([
    ["stands for a secret", `key=${secret}\n`, "KEY=[redacted]\n"],
    ["long line", `${long}\n`, `y${cut}\n`],
    ["not UTF-8", Buffer.from("caf\xe9\n", "latin1"), "caf\uFFFD!\n"],
    ["offset=2001", "line\n".repeat(2500), "line\n"],
  ])("stops a write that cannot keep it: %s", async (message, before, content) => {
    const w = await afterRead(before)
    expect(await w.error("write", write(content))).toContain(message)
    expect(readFileSync(w.path("a"))).toEqual(Buffer.from(before))
  })

  it("is nothing once every page has been read", async () => {
    const w = await afterRead("a\nb\n", { offset: 2 })
    await w.run("read", { filePath: "a", limit: 1 })
    expect(await w.output("write", write("c\n"))).toContain("Updated")
  })

  it("is kept by an edit around a secret", async () => {
    const w = await afterRead(`key=${secret}\nport=1\n`)
    await w.run("edit", edit("key=[redacted]\nport=1", "key=[redacted]\nport=2"))
    expect(w.text("a")).toBe(`key=${secret}\nport=2\n`)
  })
})

describe("an edit that is off in blanks", () => {
  it.each([
    ["tabs", "\tif a { \n\t\tb()\n", "    if a {\n        b()", "    if a {\n        c()", "\tif a { \n\t\tc()\n"],
    ["a shift", "    if a:\n        b\n", "if a:\n    b\n", "if a:\n    b\nc\n", "    if a:\n        b\n    c\n"],
    ["CRLF", "a  = 1\r\nb\r\n", "a = 1", "a = 2\nz", "a = 2\r\nz\r\nb\r\n"],
    ["a removal", "a\n\tb\nc\n", "  b\n", "", "a\nc\n"],
  ])("lands: %s", async (_, before, oldString, newString, after) => {
    const w = await afterRead(before)
    await w.run("edit", edit(oldString, newString))
    expect(w.text("a")).toBe(after)
  })

  it.each([
    ["lines 1, 2", "\ta\n\t\ta\n", "  a"],
    ["1: if a:\n2:     b", "if a:\n    b\n", "if a:\nb"],
    ["1: f(a, b)", "f(a, b)\n", "f(a,b)"],
  ])("is not guessed at, and says %j", async (message, before, oldString) => {
    const w = await afterRead(before)
    expect(await w.error("edit", edit(oldString, "z"))).toContain(message)
    expect(w.text("a")).toBe(before)
  })
})

describe("a path", () => {
  it("means what a shell user means", async () => {
    const w = workspace({ "my dir/a": "x", "1.02\u202fPM l’e\u0301te\u0301": "x" })
    vi.stubEnv("HOME", w.path("my dir"))
    onTestFinished(() => void vi.unstubAllEnvs())
    const url = pathToFileURL(w.path("my dir/a")).href
    for (const filePath of ["~/a", "$HOME/a", url, "my dir/a \n", "'my dir/a'", "my\\ dir/a", "1.02 PM l'été"])
      expect(await w.output("read", { filePath })).toBe("1: x")
    await w.run("write", { filePath: "~/new ", content: "y" })
    expect(await w.output("glob", { pattern: "~/n*" })).toBe(w.path("my dir/new"))
    for (const filePath of ["~nobody-here/a", "C:\\a", "https://example.com/a", "new/"])
      expect(await w.error("write", { filePath, content: "" })).toContain(filePath)
  })

  it("is judged by a link's own name too", async () => {
    const w = workspace({ "config/production": "KEY=1" })
    symlinkSync("config/production", w.path(".env"))
    const access = await w.access("grep", { pattern: "KEY", path: ".env" })
    expect(access.flatMap(({ patterns }) => patterns)).toEqual(["KEY", "config/production", ".env"])
  })

  it.each([
    ["write", write("x")],
    ["edit", edit("", "x")],
    ["read", { filePath: "a" }],
    ["glob", { pattern: "*" }],
    ["grep", { pattern: "x" }],
    ["bash", { command: "true" }],
  ])("in a project that has moved fails a %s", async (tool, input) => {
    const w = workspace()
    renameSync(w.path("."), `${w.base}/moved`)
    expect(await w.error(tool, input)).toContain(`${w.path(".")}, no longer exists`)
    expect(existsSync(w.path("."))).toBe(false)
  })
})
