import type { Model } from "keelson/promise"
import { call, hang, say, type Script, simulate, testHost } from "keelson/promise/testing"
import { expect, onTestFinished, test } from "vitest"
import { openDesk, refundTool } from "./desk.ts"
import type { Payments } from "./payments.ts"
import { scriptedModel } from "./scripted-model.ts"
import { personOf } from "./shops.ts"

const [socks, jacket] = ["H-1041", "H-1042"]

/** It would pay an order again for each new key, so only the desk stands between a customer and a second refund. */
const trustingPayments = (answer = async () => "R-1") => {
  const paid = new Map<string, string>()
  const payments: Payments = {
    refund: async ({ id }, key) => (paid.set(key, id), answer()),
    find: async ({ id }) =>
      [...paid].map(([key, order]) => ({ key, order, receipt: "R-1" })).find(({ order }) => order === id),
  }
  return { payments, paid: () => [...paid.values()] }
}

const start = async (replies: Script | Model = scriptedModel(0), answer?: () => Promise<string>) => {
  const { payments, paid } = trustingPayments(answer)
  const identify = async (request: Request) => personOf(request.headers.get("person") ?? undefined)
  const host = await testHost(replies, (model) => openDesk({ model, database: "desk.db", payments, identify }))
  onTestFinished(host.close)
  const request = (person: string, path: string, body?: object) => {
    const headers = { person, "content-type": "application/json" }
    const init = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers }
    return host.app.handler(new Request(`http://localhost/agent${path}`, init))
  }
  const chatOf = async (person: string) =>
    (await host.keelson.tenant(personOf(person)!.shop).user(person).create({ key: "support" })).id
  return {
    host,
    paid,
    request,
    chatOf,
    manager: (person = "grace") => host.app.manage(personOf(person)!),
    /** Sends what the page sends. */
    send: async (person: string, text: string) => {
      const messages = [{ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] }]
      const response = await request(person, "/chat", { id: "support", messages })
      expect(response.status).toBe(200)
      await response.body?.cancel()
    },
    /** The customer's page, once all that can happen has happened. */
    page: async (person: string) => (await host.idle(), (await request(person, "/chat/support")).text()),
  }
}

test("only the customer confirms a small refund, and asking again pays nothing", async () => {
  const { host, paid, request, manager, send, page } = await start()
  await send("ada", "Refund my socks")
  const { id } = await host.request("approvals")
  expect((await manager().overview()).refunds).toEqual([])
  expect(await manager().decide(id, true)).toBe(false)

  const reply = JSON.parse(await page("ada")).at(-1)
  const parts = [{ ...reply.parts.at(-1), state: "approval-responded", approval: { id, approved: true } }]
  await (await request("ada", "/chat", { id: "support", messages: [{ ...reply, parts }] })).text()
  expect(await page("ada")).toContain("Your refund is on its way")
  await send("ada", "Refund my socks")
  expect(await page("ada")).toContain("already been refunded")
  expect(paid()).toEqual([socks])
})

test("a large refund waits for its own shop's manager, through a message and a crash, and is paid once", async () => {
  const { host, paid, chatOf, manager, send, page } = await start()
  await send("ada", "Refund my jacket")
  const { id } = await host.request("approvals")
  await send("ada", "Thanks")
  expect(await page("ada")).toContain("You are welcome")
  await manager().reply(await chatOf("ada"), "I am looking at it.")
  expect((await manager().overview()).refunds).toMatchObject([{ id, customer: "Ada Moreno", amount: "$240.00" }])
  expect(await manager("omar").decide(id, true)).toBe(false)
  expect(() => manager("ada")).toThrow("Only a manager")

  const crashed = host.crash({ inside: "pay" })
  await manager().decide(id, true)
  await crashed
  await host.restart()
  expect(await page("ada")).toContain("Your refund is on its way")
  await host.keelson.regenerate(await chatOf("ada"))
  expect(await page("ada")).toContain('"stage":"paid"')
  expect(paid()).toEqual([jacket])
})

test("a refund that is declined, edited away, stopped or left for three days pays nothing", async () => {
  const { host, paid, chatOf, manager, send, page } = await start()
  const ask = async () => (await send("ada", "Refund my jacket"), (await host.request("approvals")).id)
  await manager().decide(await ask(), false)
  expect(await page("ada")).toContain("could not approve")

  const edited = await ask()
  await host.keelson.regenerate(await chatOf("ada"), { prompt: { text: "What is your policy?" } })
  expect(await page("ada")).toContain("within 60 days")
  expect(await manager().decide(edited, true)).toBe(false)

  const stopped = await ask()
  await host.keelson.abort(await chatOf("ada"))
  await host.idle()
  expect(await manager().decide(stopped, true)).toBe(false)

  await ask()
  await host.advance("3 days")
  expect(await page("ada")).toContain("Nobody answered in time")
  expect(paid()).toEqual([])
})

test("a payment that Stop came too late for is found by its call, and is not made again", async () => {
  const [sent, receipt] = [Promise.withResolvers<void>(), Promise.withResolvers<string>()]
  const answer = () => (sent.resolve(), receipt.promise)
  const { host, paid, chatOf, manager, send, page } = await start(scriptedModel(0), answer)
  await send("ada", "Refund my jacket")
  await manager().decide((await host.request("approvals")).id, true)
  await sent.promise
  await host.keelson.abort(await chatOf("ada"))
  await host.event("session.idle")
  receipt.resolve("R-1")
  const card = JSON.parse(await page("ada"))
    .at(-1)
    .parts.at(-1)
  expect(card).toMatchObject({ state: "output-error", input: { order: jacket } })
  const orders = await host.app.orders(personOf("ada")!)
  expect(orders).toMatchObject([{ refund: undefined }, { id: jacket, refund: { key: card.toolCallId } }])
  expect((await manager().overview()).chats).toMatchObject([{ orders }])

  await host.keelson.regenerate(await chatOf("ada"))
  expect(await page("ada")).toContain("storm jacket (refunded)")
  expect(await page("ada")).toContain(card.toolCallId)
  await send("ada", "Refund my jacket")
  expect(await page("ada")).toContain("already been refunded")
  expect(paid()).toEqual([jacket])
})

test("each shop has its own policy and limit", async () => {
  const { host, manager, send, page } = await start()
  await send("cleo", "What is your policy?")
  expect(await page("cleo")).toContain("arrive damaged")
  await send("cleo", "Refund my olive tree")
  await host.request("approvals")
  expect((await manager("omar").overview()).refunds).toMatchObject([{ amount: "$85.00" }])
})

test("a customer reaches neither another's order nor another's chat", async () => {
  const { host, request, chatOf, send, page } = await start([call("refund", { order: jacket }), say("Not yours.")])
  await send("ben", "Refund the jacket")
  expect(await page("ben")).toContain("Not yours.")
  expect((await host.keelson.requests()).approvals).toEqual([])
  const path = `/session/${await chatOf("ben")}`
  const statuses = ["ben", "grace", "ada", "omar", "nobody"].map(async (who) => (await request(who, path)).status)
  expect(await Promise.all(statuses)).toEqual([200, 200, 404, 404, 401])
})

test("the manager retries a failed chat, replies in person and sees the day's usage", async () => {
  const { chatOf, manager, send, page } = await start()
  await send("ada", "Pretend there is an outage")
  await page("ada")
  const id = await chatOf("ada")
  expect((await manager().overview()).failed).toEqual([{ id, customer: "Ada Moreno" }])
  await manager().retry(id)
  expect(await page("ada")).toContain("I am back")
  await manager().reply(id, "Sorry about that.")
  expect(await page("ada")).toContain('"author":"Grace Lin"')
  const { failed, usage } = await manager().overview()
  expect(failed).toEqual([])
  expect(usage).toMatchObject([{ customer: "Ada Moreno" }])
  expect(usage[0]?.tokens).toBeGreaterThan(0)
})

test("the manager replies in person while a refund waits, and can still approve it after a restart", async () => {
  const { host, paid, chatOf, manager, send, page } = await start()
  await send("ada", "Refund my jacket")
  const { id } = await host.request("approvals")
  await host.idle()
  await manager().reply(await chatOf("ada"), "I am looking at it.")
  await host.restart()
  expect(await page("ada")).toMatch(/"stage":"review".*I am looking at it/)
  expect(await manager().decide(id, true)).toBe(true)
  expect(await page("ada")).toMatch(/"stage":"paid".*I am looking at it.*Your refund is on its way/)
  expect(paid()).toEqual([jacket])
})

test("the manager does not talk over the assistant", async () => {
  const { host, chatOf, manager, send } = await start([hang()])
  await send("ada", "Hello")
  await host.called(1)
  await expect(manager().reply(await chatOf("ada"), "Hi")).rejects.toMatchObject({ _tag: "SessionBusy" })
})

test("no fault makes one call pay twice, or pay without approval", async () => {
  const host = () => {
    const { payments, paid } = trustingPayments()
    const tool = refundTool({ ...payments, find: async () => undefined }, personOf("ada")!)
    const paysOnce = ({ calls }: { calls: ReadonlyArray<{ approved?: boolean | undefined }> }) =>
      paid().length <= calls.filter(({ approved }) => approved).length
    return { tools: [{ tool, input: [{ order: socks }, { order: jacket }] }], invariants: { paysOnce } }
  }
  expect((await simulate({ runs: 10, host })).tools.refund?.crashed).toBeGreaterThan(0)
})
