import { join } from "node:path"
import { RetryPolicy, SessionControl } from "keelson/engine"
import { assertReplays, failWith } from "keelson/testing"
import { expect, it } from "vitest"
import { say, worldWith } from "./provider.js"

it("takes a report from a real server through a failing replay to a passing one", { timeout: 120_000 }, async () => {
  const world = await worldWith(
    failWith({
      status: 429,
      headers: { "retry-after-ms": "1", "set-cookie": "who=private-cookie" },
      body: { error: { message: "The jar is empty", prompt: "private-echo" }, account: "private-account" },
    }),
    say("Done."),
  )
  const { url } = await world.serve()
  const post = async (path, body) => {
    const headers = { "content-type": "application/json" }
    return (await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) })).json()
  }
  const { id } = await post("/session", {})
  await post(`/session/${id}/message`, { parts: [{ type: "text", text: "belay that" }] })
  expect(await (await fetch(`${url}/session/${id}/message`)).text()).not.toContain("evidence")

  const report = await world.keelson("report", id)
  expect(report.stderr).toContain("providers' errors, screened: 1")
  expect(report.stdout).not.toContain("private-")
  world.write("report.json", report.stdout)
  expect(await world.keelson("replay", "report.json")).toMatchObject({ code: 0, stdout: /No decision differs/ })
  expect((await world.keelson("replay", "report.json", "--expect", "QuotaExhausted")).code).toBe(1)

  const file = join(world.project, "report.json")
  await expect(assertReplays(file, { expect: "QuotaExhausted" })).rejects.toThrow("Not as expected")
  const retryPolicy = RetryPolicy.layerWith({
    rules: [{ name: "empty-jar", when: ({ words }) => words.includes("jar is empty"), is: "QuotaExhausted" }],
  })
  await assertReplays(file, { retryPolicy, expect: "the run fails with QuotaExhausted" })
  await expect(assertReplays(file, { retryPolicy })).rejects.toThrow(/recorded +the attempt fails with RateLimited/)

  const control = SessionControl.layerWith({ phrases: [{ phrase: "belay that", intent: "redirect" }] })
  await assertReplays(file, { control, expect: "is read as redirect" })

  const released = JSON.parse(report.stdout, (key, value) => (key === "evidence" ? undefined : value))
  expect(await assertReplays(released, { retryPolicy })).toMatchObject({ withoutEvidence: 1 })
  await expect(assertReplays({ ...released, commits: released.commits.slice(1) })).rejects.toThrow("lacks commit 1")
  await expect(assertReplays({ info: {}, messages: [] })).rejects.toThrow("it is an export")
  expect(world.requests).toHaveLength(2)
})
