import { describe, expect, it } from "vitest"
import { makeWorld } from "./world.js"

describe("keelson config", () => {
  it("prints what is in force, without secrets", async () => {
    const world = makeWorld({ OPENAI_API_KEY: "sk-never-to-be-shown" })
    world.write("keelson.json", '{ "model": "openai/gpt-5" }')
    const { stdout } = await world.keelson("config")
    expect(JSON.stringify(JSON.parse(stdout))).toContain("gpt-5")
    expect(stdout).not.toContain("never-to-be-shown")
  })

  it.each([[["config"]], [["run", "hello"]]])("%j warns once of a key that has no effect", async (words) => {
    const world = makeWorld()
    world.write("keelson.json", '{\n"theme": "dark" }')
    const { code, stdout, stderr } = await world.keelson(...words)
    expect([code, stderr.match(/warning: .*keelson.json:2: theme: has no effect/g)?.length]).toEqual([0, 1])
    expect(stdout).not.toContain("theme")
  })

  it("names the file and line of a wrong one", async () => {
    const world = makeWorld()
    world.write("keelson.json", '{\n"model": 7 }')
    expect(await world.keelson("config")).toMatchObject({ code: 1, stderr: expect.stringContaining("keelson.json:2") })
  })
})
