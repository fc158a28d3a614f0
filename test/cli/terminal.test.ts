import { existsSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call, cutAfter, hang, say, worldWith } from "./provider.js"

const touch = (name) => call("bash", { command: `touch ${name}`, description: "Make a file" })

describe("keelson run on a terminal", () => {
  it("asks for each permission, and takes silence for no", async () => {
    const world = await worldWith(touch("first"), touch("second"))
    const { code } = await world.onTerminal(["run", "go"], ["[N]o: ", "y\n"], ["\n  touch second", "\n"])
    expect(code).toBe(1)
    expect(["first", "second"].map((name) => existsSync(join(world.project, name)))).toEqual([true, false])
  })

  it("streams text before the reply is whole, and aborts on Ctrl-C", async () => {
    const world = await worldWith(hang)
    expect(await world.onTerminal(["run", "go"], ["Working", "\x03"])).toMatchObject({ code: 130 })
    expect(await world.timeline()).toContainEqual(expect.objectContaining({ ending: { _tag: "Aborted" } }))
  })

  it("marks a failed attempt's text, and counts down to the retry", async () => {
    const { code, screen } = await (await worldWith(cutAfter("half"), say("whole"))).onTerminal(["run", "go"])
    expect(code).toBe(0)
    expect(screen).toMatch(/half\s+\[The text above was cut off[^]*Retrying in \ds[^]*whole/)
  })
})
