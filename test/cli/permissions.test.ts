import { once } from "node:events"
import { existsSync, mkdirSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { call, say, worldWith } from "./provider.js"

const touch = (name) => call("bash", { command: `touch ${name}` })
const options = ["Red", "Green", "Blue"].map((label) => ({ label, description: "A colour" }))
const question = call("question", { questions: [{ question: "Which?", header: "Colour", options, multiple: true }] })

describe("what keelson run asks of a person", () => {
  it("asks no more after always", async () => {
    const world = await worldWith(
      call("bash", { command: "echo one" }),
      call("bash", { command: "echo two" }),
      say("done"),
    )
    const { code, screen } = await world.onTerminal(["run", "go"], ["[N]o: ", "a\n"])
    expect([code, screen.match(/Permission needed/g).length]).toEqual([0, 1])
    expect(world.requests[2].raw.messages.at(-1).content).toBe("two\n")
  })

  it("grants only the permission that --allow names, and any with --allow-all", async () => {
    const world = await worldWith(touch("made"), touch("made"), say("done"))
    expect(await world.keelson("run", "--allow", "edit", "go")).toMatchObject({ code: 1 })
    expect(existsSync(join(world.project, "made"))).toBe(false)
    expect(await world.keelson("run", "--allow-all", "go")).toMatchObject({ code: 0 })
    expect(existsSync(join(world.project, "made"))).toBe(true)
  })

  it("asks before a fetch, which reaches loopback only when the config lists it", async () => {
    const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<h1>Hi</h1>"))
    await once(site.listen(0, "127.0.0.1"), "listening")
    onTestFinished(() => void site.close())
    const fetching = call("webfetch", { url: `http://127.0.0.1:${site.address().port}/` })
    const world = await worldWith(fetching, fetching, say("done"), fetching, say("done"))
    const lastResult = () => world.requests.at(-1).raw.messages.at(-1).content
    expect(await world.keelson("run", "go")).toMatchObject({ code: 1 })
    await world.keelson("run", "--allow", "webfetch", "go")
    expect(lastResult()).toContain("private")
    const config = { permission: { webfetch: "allow" }, webfetch: { allowPrivate: ["127.0.0.1"] } }
    mkdirSync(join(world.project, ".keelson"))
    world.write(".keelson/keelson.json", JSON.stringify(config))
    await world.keelson("run", "go")
    expect(lastResult()).toBe("# Hi")
  })

  it("puts a question on the terminal, and takes silence as declining", async () => {
    const world = await worldWith(
      question,
      call("question", { questions: [{ question: "Why?", header: "Why", options }] }),
    )
    const { code } = await world.onTerminal(["run", "go"], ["Numbers or", "1, 3\n"], ["A number or", "\n"])
    expect(code).toBe(1)
    expect(world.requests[1].raw.messages.at(-1).content).toContain("Red, Blue")
  })

  it("rejects a question off a terminal, whatever the flags", async () => {
    const result = await (await worldWith(question)).keelson("run", "--allow-all", "go")
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("no terminal to ask on") })
  })
})
