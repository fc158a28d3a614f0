import { writeFileSync } from "node:fs"
import { Effect } from "effect"
import { expect, test } from "vitest"
import { workspace } from "./workspace.js"

test("an edit and a new file show their diffs, outside the directory too", async () => {
  const w = workspace({ a: "one\ntwo\n" })
  const [edit] = await w.access("edit", { filePath: "a", oldString: "two", newString: "2" })
  expect(edit.metadata).toMatchObject({ filepath: w.path("a"), diff: expect.stringContaining(" one\n-two\n+2\n") })
  const [outside] = await w.access("write", { filePath: "../new", content: "hi\n" })
  expect(outside).toMatchObject({
    permission: "external_directory",
    metadata: { filepath: w.path("../new"), access: "write", diff: expect.stringContaining("+hi\n") },
  })
  expect((await w.access("read", { filePath: "../new" }))[0].metadata.access).toBe("read")
})

test("an approved edit still lands after a change elsewhere in the file", async () => {
  const w = workspace({ a: "one\ntwo\n" })
  const input = { filePath: "a", oldString: "two", newString: "2" }
  const ready = await Effect.runPromise(w.tool("edit").prepare(input, w.context))
  await Effect.runPromise(ready.access)
  writeFileSync(w.path("a"), "zero\none\ntwo\n")
  await Effect.runPromise(ready.run(w.context))
  expect(w.text("a")).toBe("zero\none\n2\n")
})

test.each([
  ["cat ../../x", "read"],
  ["cp ../../x here", "read"],
  ["cp here ../../x", "write"],
  ["sed s/a/b/ ../../x", "read"],
  ["sed -i s/a/b/ ../../x", "write"],
  ["rm ../../x; cat ../../x", "write"],
  ["echo > ../../x", "write"],
])("%s asks to %s, and shows the line and its folder", async (command, access) => {
  const w = workspace({ "sub/here": "" })
  const [outside, shell] = await w.access("bash", { command, workdir: "sub" })
  expect(outside.metadata).toMatchObject({ command, cwd: w.path("sub"), filepath: w.path("../x"), access })
  expect(shell.metadata).toMatchObject({ command, cwd: w.path("sub") })
})

test("one request for a folder names each of its files", async () => {
  const w = workspace()
  const [outside] = await w.access("bash", { command: "rm ../a ../b" })
  expect(outside.metadata.paths).toEqual([w.path("../a"), w.path("../b")])
})
