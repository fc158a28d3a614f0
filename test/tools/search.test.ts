import { symlinkSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { workspace } from "./workspace.js"

const project = () => {
  const w = workspace({
    ".gitignore": "*.log\nbuild/\n",
    ".git/config": "needle",
    "a.ts": "one\r\nNeedle\r\n",
    "build/b.ts": "needle",
    "src/.gitignore": "!keep.log\n",
    "src/c.tsx": "needle",
    "src/data.bin": "needle\0",
    "src/drop.log": "needle",
    "src/keep.log": "needle",
    "../other/d.ts": "needle",
  })
  symlinkSync("../other", w.path("link"))
  return { ...w, found: async (name, input) => (await w.output(name, input)).replaceAll(w.path("/"), "").split("\n") }
}

it("glob honours ignore files and stays in the tree", async () => {
  const w = project()
  expect(await w.found("glob", { pattern: "**/*.{ts,tsx,log}" })).toEqual(["a.ts", "src/c.tsx", "src/keep.log"])
  expect(await w.found("glob", { pattern: "*.log", path: "src" })).toEqual(["src/keep.log"])
  expect(await w.found("glob", { pattern: "*.ts", path: "build" })).toEqual(["build/b.ts"])
  expect(await w.found("glob", { pattern: w.path("*.ts*") })).toEqual(["a.ts"])
})

it("a glob that climbs out needs permission", async () => {
  const w = project()
  expect((await w.access("glob", { pattern: "../other/*.ts" }))[0].patterns).toEqual([`${w.base}/other/*`])
  expect((await w.access("grep", { pattern: "x", path: "link" }))[0].patterns).toEqual([`${w.base}/other/*`])
})

it("grep skips ignored and binary files", async () => {
  const w = project()
  expect(await w.found("grep", { pattern: "needle" })).toEqual(["src/c.tsx:1: needle", "src/keep.log:1: needle"])
  expect(await w.found("grep", { pattern: "(?i)needle$", include: "*.ts" })).toEqual(["a.ts:2: Needle"])
  expect(await w.error("grep", { pattern: "(" })).toContain("Invalid regular expression")
})

it("grep bounds its results and shows the match in a long line", async () => {
  const w = workspace({ many: "hit\n".repeat(1000), wide: `${"x".repeat(1e6)}needle` })
  expect((await w.run("grep", { pattern: "hit" })).metadata).toEqual({ matches: 200, truncated: true })
  expect(await w.output("grep", { pattern: "needle" })).toMatch(/:1: …x{200}needle$/)
})

it.effect("a search that would never end is stopped", () =>
  Effect.gen(function* () {
    const w = workspace({ a: `${"a".repeat(60)}!\n`.repeat(10_000) })
    const search = yield* Effect.forkChild(Effect.flip(w.call("grep", { pattern: "(a+)+$" })))
    yield* TestClock.adjust("30 seconds")
    expect((yield* Fiber.join(search)).message).toContain("stopped after 30 s")
  }),
)

it.each([
  [{ pattern: "*.md", path: "clones/app" }, "clones/app/a.md"],
  [{ pattern: "*.md", path: "clones" }, "clones/app/a.md"],
  [{ pattern: "*.md", path: "out" }, "out/b.md"],
  [{ pattern: "out/*.md" }, "out/b.md"],
  [{ pattern: "*.log" }, "module/c.log"],
  [{ pattern: "app/[id]/*.tsx" }, "app/[id]/[x].tsx"],
  [{ pattern: "[x].tsx" }, "app/[id]/[x].tsx"],
])("glob %j finds %s", async (input, found) => {
  const files = [
    ".git/HEAD",
    "clones/app/.git/HEAD",
    "clones/app/a.md",
    "out/b.md",
    "module/.git",
    "module/c.log",
    "app/[id]/[x].tsx",
  ]
  const w = workspace({
    ".gitignore": "out/*\n*.log\n",
    "clones/.gitignore": "*\n",
    ...Object.fromEntries(files.map((name) => [name, ""])),
  })
  expect(await w.output("glob", input)).toBe(w.path(found))
})
