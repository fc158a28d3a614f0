import { existsSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call, cutAfter, hang, refuse, say, worldWith } from "./provider.js"
import { launcher, makeWorld } from "./world.js"

describe.each(["local", "attached"])("keelson run, %s", (mode) => {
  const setUp = async (...replies) => {
    const world = await worldWith(...replies)
    const run = mode === "local" ? ["run"] : ["run", "--attach", (await world.serve()).url]
    return {
      ...world,
      run: (...args) => world.keelson(...run, ...args),
      startRun: (...args) => world.start([...run, ...args]),
    }
  }

  it("prints the reply, and continues the same session", async () => {
    const world = await setUp(say("first"), say("second"))
    expect(await world.run("one", "two")).toEqual({ code: 0, stdout: "first\n", stderr: "" })
    const result = JSON.parse((await world.run("--continue", "--json", "three")).stdout)
    expect(result).toMatchObject({ text: "second", outcome: { _tag: "Started" }, settlement: { _tag: "Answered" } })
    expect(JSON.stringify(world.requests[1].raw.messages)).toMatch(/one two.*first.*three/)
    expect(await world.sessions()).toMatchObject([{ id: result.sessionID }])
  })

  it("keeps a failed attempt's text out of the reply", async () => {
    const world = await setUp(cutAfter("half a rep"), say("whole"))
    expect(await world.run("go")).toEqual({
      code: 0,
      stdout: "whole\n",
      stderr: expect.stringMatching(/Attempt 1 failed.*\nRetrying in \d+s/),
    })
  })

  it("fails with the provider's message on one line", async () => {
    const world = await setUp(refuse(429, "insufficient_quota", "You exceeded your current quota"))
    const stderr = expect.stringMatching(/^keelson: QuotaExhausted: .*exceeded your current quota.* \(.+\)\n$/)
    expect(await world.run("go")).toEqual({ code: 1, stdout: "", stderr })
  })

  it("rejects a permission that nobody can be asked for, and grants one that a flag allows", async () => {
    const touch = call("bash", { command: "touch made", description: "Make a file" })
    const world = await setUp(touch, touch, say("done"))
    expect(await world.run("go")).toMatchObject({ code: 1, stderr: expect.stringContaining("--allow bash") })
    expect(existsSync(join(world.project, "made"))).toBe(false)
    expect(await world.run("--allow", "bash", "go")).toEqual({
      code: 0,
      stdout: "done\n",
      stderr: "> bash touch made\n",
    })
    expect(existsSync(join(world.project, "made"))).toBe(true)
  })

  it("aborts the run on Ctrl-C", async () => {
    const world = await setUp(hang)
    const run = world.startRun("go")
    await world.called(1)
    run.child.kill("SIGINT")
    expect(await run.done).toMatchObject({ code: 130, stdout: "" })
    expect(await world.timeline()).toContainEqual(expect.objectContaining({ ending: { _tag: "Aborted" } }))
  })

  it("stores nothing for a bad agent, model or session", async () => {
    const world = await setUp()
    for (const [flag, value] of [
      ["--agent", "nobody"],
      ["--model", "fake/none"],
      ["--session", "ses_none"],
    ]) {
      const stderr = expect.stringMatching(new RegExp(`^keelson: .*${value}.*\n$`))
      expect(await world.run(flag, value, "go")).toEqual({ code: 1, stdout: "", stderr })
    }
    expect(await world.sessions()).toEqual([])
  })
})

describe("keelson run", () => {
  it("says that the demo model is a script", async () => {
    expect(await makeWorld().keelson("run", "hello")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Hello"),
      stderr: expect.stringContaining("a script"),
    })
  })

  it("adds piped input to the prompt", async () => {
    const world = await worldWith(say("ok"))
    await world.launch("sh", ["-c", 'echo "a log" | node "$0" run explain', launcher]).done
    expect(JSON.stringify(world.requests[0].raw.messages.at(-1))).toContain("explain\\n\\na log")
  })

  it("attaches text and pictures by what they hold, and stores nothing for a file that it cannot attach", async () => {
    const world = await worldWith(say("ok"))
    const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    world.write("shot.dat", Buffer.from(png, "base64"))
    world.write("my notes.md", "\ufeffcafé")
    world.write("wide.txt", Buffer.from("\ufeffhello", "utf16le"))
    expect((await world.keelson("run", "-f", "wide.txt", "look")).stderr).toMatch(/wide.txt.*UTF-8/)
    expect((await world.keelson("run", "-f", "gone.txt", "look")).stderr).toMatch(/gone.txt: ENOENT/)
    expect(await world.sessions()).toEqual([])
    expect((await world.keelson("run", "--file", "my notes.md", "-f", "shot.dat", "look")).code).toBe(0)
    const sent = JSON.stringify(world.requests[0].raw.messages.at(-1))
    expect(sent).toContain("Attached my notes.md:\\ncafé")
    expect(sent).toContain(`data:image/png;base64,${png}`)
  })

  it("stores nothing for a prompt that is over the limit", async () => {
    const world = makeWorld()
    world.write("keelson.json", JSON.stringify({ limits: { requestBytes: 2000 } }))
    const stderr = expect.stringContaining("2000 bytes")
    expect(await world.keelson("run", "a".repeat(2001))).toMatchObject({ code: 1, stderr })
    expect(await world.sessions()).toEqual([])
  })

  it("does not hang on a stdin that stays open and silent", async () => {
    expect(await (await worldWith(say("ok"))).start(["run", "go"], { stdin: "pipe" }).done).toMatchObject({
      code: 0,
      stdout: "ok\n",
    })
  })

  it("prints no escape sequence from a model or a tool", async () => {
    const world = await worldWith(call("read", { filePath: "\x1b[2Jgone" }), say("\x1b]0;title\x07\x1b[31mred\x9b\r"))
    const { stdout, stderr } = await world.keelson("run", "go")
    expect(stdout).toBe("red\n")
    expect(stderr).toContain("> read gone")
    expect(stderr).not.toContain("\x1b")
  })

  it("finishes quietly when stdout is closed", async () => {
    const run = (await worldWith(say("unread"))).launch("sh", [
      "-c",
      '(node "$0" run go; echo "exit $?" >&2) | true',
      launcher,
    ])
    expect((await run.done).stderr).toBe("exit 0\n")
  })

  it("leaves a run to be recovered after SIGTERM, and recovers no session but its own", async () => {
    const world = await worldWith(hang, say("other"))
    const run = world.start(["run", "go"])
    await world.called(1)
    run.child.kill("SIGTERM")
    expect((await run.done).code).toBe(143)
    expect((await world.keelson("run", "something else")).stdout).toBe("other\n")
    expect(await world.sessions()).toMatchObject([{ state: "idle" }, { state: "interrupted" }])
    expect(world.requests).toHaveLength(2)
  })

  it.each([
    [["run"], 2, "No prompt"],
    [["run", "--frobnicate", "go"], 2, "--frobnicate"],
    [["run", "--session", "", "go"], 2, "--session"],
    [["run", "--session", "a", "--continue", "go"], 2, "not both"],
    [["run", "--model", "bare", "go"], 2, "PROVIDER/MODEL"],
    [["run", "--attach", "ftp://127.0.0.1", "go"], 2, "--attach"],
    [["run", "--continue", "go"], 1, "no session"],
    [["run", "--database", ".", "go"], 1, "project"],
  ])("refuses %j on one line", async (args, code, cause) => {
    expect(await makeWorld().keelson(...args)).toEqual({
      code,
      stdout: "",
      stderr: expect.stringMatching(`^keelson: .*${cause}.*\n$`),
    })
  })
})
