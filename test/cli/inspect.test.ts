import { describe, expect, it } from "vitest"
import { cutAfter, refuse, worldWith } from "./provider.js"
import { makeWorld } from "./world.js"

describe("keelson sessions and inspect", () => {
  it("explain a failed session with no config and no provider", async () => {
    const world = await worldWith(
      cutAfter("half"),
      refuse(429, "insufficient_quota", "You exceeded your current quota"),
    )
    const { sessionID } = JSON.parse((await world.keelson("run", "--json", "fix the \x1b[31mbuild")).stdout)
    world.write("keelson.json", "{ broken")

    const listed = await world.keelson("sessions")
    expect(listed.stdout).toMatch(new RegExp(`${sessionID} .* idle +fix the .*build`))
    const { code, stdout } = await world.keelson("inspect", sessionID)
    expect(code).toBe(0)
    for (const fact of [
      /outcome +Started/,
      /intent +new_request \(rule: .+\)/,
      /settled +Failed \(QuotaExhausted\)/,
      /Attempt failed: StreamInterrupted/,
      /Run failed: QuotaExhausted/,
      /status +429/,
      /code +insufficient_quota/,
      /request id +req_42/,
    ]) {
      expect(stdout).toMatch(fact)
    }
    expect(listed.stdout + stdout).not.toContain("\x1b")
    expect(world.requests).toHaveLength(2)
  })

  it("find nothing on a new machine", async () => {
    const world = makeWorld()
    expect(await world.keelson("sessions")).toEqual({ code: 0, stdout: "", stderr: "No sessions yet.\n" })
    expect(await world.keelson("sessions", "--database", "typo.db")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("typo.db"),
    })
    expect(await world.keelson("inspect", "ses_none")).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^keelson: No session "ses_none".*\n$/),
    })
  })
})
