import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { makeWorld } from "./world.js"

describe.each(["1", "0"])("with KEELSON_COMPILED=%s, the command", (KEELSON_COMPILED) => {
  it("runs no preload and reads no .env of the folder that it starts in", async () => {
    const { keelson, write } = makeWorld({ KEELSON_COMPILED })
    write("bunfig.toml", 'preload = ["./preload.ts"]')
    write("preload.ts", 'console.log("preloaded")')
    write(".env", "OPENAI_API_KEY=from-the-folder\nOPENAI_BASE_URL=http://127.0.0.1:1")
    expect(await keelson("run", "hello")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Hello.*demo model/),
    })
  })

  it("serves its console, and ends when its launcher is killed", async () => {
    const { child, url, done } = await makeWorld({ KEELSON_COMPILED }).serve()
    expect((await fetch(`${url}/console/main.js`)).status).toBe(200)
    const server = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").trim()
    if (KEELSON_COMPILED === "0") expect(readFileSync(`/proc/${server}/cmdline`, "utf8")).toContain("main.ts")
    child.kill("SIGKILL")
    // This waits for the output to close, which the server shares.
    await done
  })
})

it("names a runtime that it does not know", async () => {
  expect(await makeWorld({ KEELSON_RUNTIME: "deno" }).keelson("--version")).toEqual({
    code: 1,
    stdout: "",
    stderr: 'KEELSON_RUNTIME must be bun or node, and it is "deno".\n',
  })
})
