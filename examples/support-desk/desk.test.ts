import { type Model, textOf } from "keelson/promise"
import { call, fail, hang, say, type Script, testHost } from "keelson/promise/testing"
import { expect, onTestFinished, test, vi } from "vitest"
import { openDesk, type Services } from "./desk.js"

vi.stubGlobal("fetch", async () => new Response())
const services = { database: "desk.db", policyOf: async () => "Be kind.", webhook: "http://localhost/notices" }

const start = async (replies: Script | Model) => {
  const refund = vi.fn<Services["payments"]["refund"]>(async () => "Refund sent.")
  const host = await testHost(replies, (model) => openDesk({ ...services, model, payments: { refund } }))
  onTestFinished(host.close)
  return { host, refund, acme: () => host.app.shop("acme") }
}

test("a redirect cancels the reply in flight", async () => {
  const { host, acme } = await start([hang(), say("B2 is on its way.")])
  await acme().send("ada", "Refund A1.")
  await host.called(1)
  const { sessionID } = (await host.event("session.created")).properties
  const answer = await host.keelson.prompt(sessionID, { text: "Stop, find B2 instead.", delivery: "interrupt" })
  await host.cancelled(1)
  expect(answer.text).toBe("B2 is on its way.")
})

test("a rate limit is retried", async () => {
  const { acme } = await start([fail("RateLimited", { retryAfter: "5 minutes" }), say("Hello.")])
  expect((await acme().ask("ada", "Hi")).text).toBe("Hello.")
})

test("a crash in the middle of a refund does not pay twice", async () => {
  const { host, refund, acme } = await start([call("refund", { order: "A1", cents: 500 }), say("I will check.")])
  refund.mockReturnValue(new Promise(() => {}))
  await acme().send("ada", "Refund A1.")
  await vi.waitUntil(() => refund.mock.calls.length)
  await host.crash()
  await host.restart()
  await host.idle()
  expect(refund).toHaveBeenCalledOnce()
  expect((await acme().history("ada")).map(textOf)).toContain("I will check.")
})

test("an approval expires after three days", async () => {
  const { host, refund, acme } = await start([call("refund", { order: "A1", cents: 25_000 }), say("Nobody answered.")])
  await acme().send("ada", "Refund A1.")
  await host.advance("71 hours")
  expect(await acme().approvals()).toHaveLength(1)
  await host.advance("1 hour")
  expect((await acme().history("ada")).map(textOf)).toContain("Nobody answered.")
  expect(refund).not.toHaveBeenCalled()
})
