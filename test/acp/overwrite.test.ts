import { expect, it } from "vitest"
import { toToolCall } from "../../packages/acp/src/server/tool-call.js"
import { workspace } from "../tools/workspace.js"

const middle = "same\n".repeat(20)

it.each([
  [null, "new\n"],
  ["", "new\n"],
  ["old", "new\n"],
  ["old\n", ""],
  ["same\n", "same\n"],
  [`${middle}-- a\n${middle}b\n${middle}`, `${middle}${middle}c\nd\n${middle}`],
])("an editor is shown what a write replaces, both when asked and after (%#)", async (oldText, newText) => {
  const w = workspace(oldText === null ? {} : { a: oldText })
  const input = { filePath: "a", content: newText }
  const shown = (state, proposed?) =>
    toToolCall({ id: "p", tool: "write", state: { input, ...state } } as never, w.path("."), proposed).content?.[0]
  const diff = { type: "diff", path: w.path("a"), oldText, newText }
  expect(shown({ status: "pending" })).toBeUndefined()
  expect(shown({ status: "pending" }, (await w.access("write", input))[0].metadata)).toEqual(diff)
  expect(shown({ status: "completed", ...(await w.run("write", input)) })).toEqual(diff)
})

it("an editor is given the real place of a file URL", async () => {
  const w = workspace()
  const input = { filePath: `file://${w.path("a")}`, content: "x" }
  const state = { input, status: "completed", ...(await w.run("write", input)) }
  expect(toToolCall({ id: "p", tool: "write", state } as never, w.path(".")).locations).toEqual([{ path: w.path("a") }])
})
