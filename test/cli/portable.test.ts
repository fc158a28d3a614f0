import { statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeWorld } from "./world.js"

const exportOf = (text) => {
  const model = { providerID: "p", modelID: "m" }
  const info = { id: "msg_1", sessionID: "ses_1", role: "user", time: { created: 1 }, agent: "build", model }
  const parts = [{ id: "prt_1", sessionID: "ses_1", messageID: "msg_1", type: "text", text }]
  return JSON.stringify({
    info: { id: "ses_1", title: "Old", directory: "/no/such/place" },
    messages: [{ info, parts }],
  })
}

describe("keelson import, export, fork and delete", () => {
  it("read what PowerShell saves, and export a fork despite a broken config", async () => {
    const world = makeWorld()
    writeFileSync(join(world.project, "in.json"), `\uFEFFExporting session: ses_1\r\n${exportOf("你好")}`, "utf16le")
    const imported = await world.keelson("import", "in.json")
    expect(imported).toMatchObject({ code: 0, stdout: "ses_1\n", stderr: expect.stringContaining(world.project) })
    const copy = (await world.keelson("fork", "ses_1")).stdout.trim()
    world.write("keelson.json", "{ broken")
    const exported = JSON.parse((await world.keelson("export", copy)).stdout)
    expect(exported).toMatchObject({ info: { title: "Old (fork)" }, messages: [{ parts: [{ text: "你好" }] }] })
  })

  it("deleting frees the space, and the export can come back", async () => {
    const world = makeWorld({ KEELSON_DATABASE: "sessions.db" })
    const size = (name) => statSync(join(world.project, name), { throwIfNoEntry: false })?.size ?? 0
    const used = () => size("sessions.db") + size("sessions.db-wal")
    const pipeIn = (text) => {
      const { child, done } = world.start(["import"], { stdin: "pipe" })
      child.stdin.end(exportOf(text))
      return done
    }
    await pipeIn("x".repeat(3_000_000))
    expect(used()).toBeGreaterThan(3_000_000)
    expect((await world.keelson("delete", "ses_1")).code).toBe(0)
    expect(used()).toBeLessThan(300_000)
    expect(await pipeIn("back")).toMatchObject({ code: 0, stderr: expect.stringContaining("deleted session") })
  })
})
