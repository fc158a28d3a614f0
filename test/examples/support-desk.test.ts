import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { textOf } from "keelson/promise"
import { call, say, ScriptedModel, usage } from "keelson/testing"
import { expect, it, onTestFinished } from "vitest"
import { openDesk } from "../../examples/support-desk/desk.js"

const setUp = () => {
  const folder = mkdtempSync(join(tmpdir(), "keelson-desk-"))
  const [refunds, notices] = [[], new Map()]
  let arrived = Promise.withResolvers()
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => {
      const notice = await request.json()
      notices.set(notice.id, notice)
      arrived.resolve()
      arrived = Promise.withResolvers()
      return new Response()
    },
  })
  const desks = []
  onTestFinished(async () => {
    for (const desk of desks) await desk.close()
    await server.stop(true)
    rmSync(folder, { recursive: true })
  })
  const start = async (script) => {
    const desk = await openDesk({
      model: ScriptedModel.makeUnsafe(script),
      database: join(folder, "desk.db"),
      payments: { refund: async (...given) => (refunds.push(given), "Refund sent.") },
      policyOf: async (shop) => `The policy of ${shop}.`,
      webhook: server.url.href,
    })
    desks.push(desk)
    return desk
  }
  const heard = async (kind, since = 0) => {
    const find = () => [...notices.values()].find((notice) => notice.kind === kind && notice.time >= since)
    while (!find()) await arrived.promise
    return find()
  }
  return { start, refunds, heard }
}

it("a large refund waits for a manager, through a customer's thanks and a restart", async () => {
  const { start, refunds, heard } = setUp()
  const input = { order: "A1", cents: 25_000 }
  const first = await start([call("refund", input), say("A manager is looking at it.")])
  await first.shop("acme").send("ada", "Please refund order A1.")
  expect(await heard("needs_you")).toMatchObject({ shop: "acme", customer: "ada", message: "Approve refund" })
  expect((await first.shop("acme").ask("ada", "thanks")).text).toBe("A manager is looking at it.")
  await first.close()

  const second = await start([({ last }) => say(last)])
  const [acme, other] = [second.shop("acme"), second.shop("other")]
  const approvals = await acme.approvals()
  expect(approvals).toMatchObject([{ tool: "refund", input }])
  const [{ id }] = approvals
  expect(await other.approvals()).toEqual([])
  await expect(other.decide(id, { approved: true })).rejects.toMatchObject({ _tag: "NotFound" })
  expect(refunds).toEqual([])

  const decidedAt = Date.now()
  await acme.decide(id, { approved: true, by: "manager" })
  await heard("finished", decidedAt)
  expect(refunds).toEqual([["acme", "A1", 25_000, { idempotencyKey: expect.any(String) }]])
  expect(textOf((await acme.history("ada")).at(-1))).toContain("Refund sent.")
  await expect(acme.decide(id, { approved: true })).rejects.toMatchObject({ _tag: "NotFound" })
})

it("a small refund runs at once, replies are screened, triage is typed, and the budget is a shop's own", async () => {
  const { start, refunds } = setUp()
  const desk = await start([
    call("refund", { order: "A2", cents: 500 }),
    say("Sent to 4242 4242 ", "4242 4242."),
    [call("StructuredOutput", { topic: "refund", resolved: true }), usage({ input: 2_000_000 })],
    ({ system }) => say(system),
  ])
  const acme = desk.shop("acme")
  expect((await acme.ask("ada", "Refund A2.")).text).toBe("Sent to [card].")
  expect(refunds).toHaveLength(1)
  expect(await acme.triage("ada")).toEqual({ topic: "refund", resolved: true })
  expect((await acme.ask("ada", "Hello")).settlement).toMatchObject({ failure: { _tag: "BudgetExceeded" } })
  expect((await desk.shop("other").ask("ada", "Hello")).text).toContain("The policy of other.")
})

it("a follow-up is delivered at its time", async () => {
  const { start, heard } = setUp()
  const acme = (await start([say("Is all well?")])).shop("acme")
  await acme.followUp("ada", Date.now())
  await heard("finished")
  expect((await acme.history("ada")).map(textOf)).toEqual(["Ask the customer whether all is well now.", "Is all well?"])
})
