import { setTimeout as realIO } from "node:timers/promises"
import { Effect } from "effect"
import { chatCompletions, open, tool } from "keelson/promise"
import { call, fail, hang, say, simulate, testHost } from "keelson/promise/testing"
import { fastForward, ScriptedModel, TestSession } from "keelson/testing"
import { expect, it } from "vitest"
import { z } from "zod"

const day = 86_400_000
const work = (run, more) => tool({ name: "work", description: "Works.", input: z.object({}), run, ...more })
const send = async ({ keelson }) => keelson.promptAsync((await keelson.create()).id, "go")

it("advance runs each timer at its own time, and waits for the app's I/O", async () => {
  const days = []
  const tools = [work(async () => (await realIO(5), days.push(Math.round((host.now() - Date.now()) / day)), "ok"))]
  const hooks = { beforeModel: () => realIO(5) }
  await using host = await testHost([call("work"), say("1"), call("work"), say("2")], { tools, hooks })
  const { id } = await host.keelson.create()
  for (const n of [200, 1, 400]) await host.keelson.schedule(id, "go", { at: Date.now() + n * day })
  await host.advance("365 days")
  expect(days).toEqual([1, 200])
  expect(host.calls).toHaveLength(4)
  await expect(host.advance("soon")).rejects.toThrow("a duration")
})

it("a request and its events outlive a crash", async () => {
  await using host = await testHost([call("work"), say("done")], { tools: [work(() => "ok", { approval: true })] })
  await send(host)
  const { id } = await host.request("approvals")
  await host.crash()
  await host.restart()
  await host.keelson.decide(id, { approved: true })
  await host.event("input.settled")
  expect((await host.event("call.deferred")).properties.id).toBe(id)
})

it("a crash stores nothing, where a shutdown does", async () => {
  const timelineAfter = async (stop) => {
    await using host = await testHost([hang(), say("done")])
    await send(host)
    await host.called(1)
    const [{ id }] = await host.keelson.list()
    await stop(host)
    await host.restart()
    await host.idle()
    return JSON.stringify(await host.keelson.timeline(id))
  }
  expect(await timelineAfter((host) => host.crash())).toMatch(/crash|died/i)
  expect(await timelineAfter(() => {})).not.toMatch(/crash|died/i)
})

it("a retry can be left to wait for the clock", async () => {
  const script = [fail("RateLimited", { retryAfter: "5 minutes" }), say("done")]
  await using host = await testHost(script, {}, { skipRetryWaits: false })
  await send(host)
  await host.advance("4 minutes")
  expect(host.calls).toHaveLength(1)
  await host.advance("2 minutes")
  expect(host.calls).toHaveLength(2)
})

it("the script answers for an app's own model, and hosts that start together stay apart", async () => {
  const model = chatCompletions({ modelID: "own", baseURL: "http://127.0.0.1:1/v1" })
  const ask = async (text) => {
    await using host = await testHost([say(text)], async () => (await realIO(1), open({ model })))
    return (await host.app.prompt((await host.app.create()).id, "go")).text
  }
  expect(await Promise.all([ask("a"), ask("b")])).toEqual(["a", "b"])
})

it("a wait that fails says what is going on", async () => {
  const tools = [work(() => new Promise(() => {}))]
  await using host = await testHost([call("work"), say("never")], { tools }, { timeout: 500 })
  await send(host)
  await expect(host.request("approvals")).rejects.toThrow(/for a request among the approvals.*the tool work/s)
})

it("mistakes are refused", async () => {
  await expect(testHost([], () => "no engine")).rejects.toThrow("without calling open")
  await expect(testHost([], { tool: [] })).rejects.toMatchObject({ _tag: "InvalidInput" })
  await expect((await testHost([say("unused")])).close()).rejects.toMatchObject({ _tag: "ScriptViolation" })
})

it("an Effect of the kit that is awaited runs or fails", async () => {
  expect((await simulate()).commits).toBeGreaterThan(0)
  expect(Effect.isEffect(simulate())).toBe(true)
  for (const effect of [TestSession.make([]), ScriptedModel.make([]), fastForward(Effect.void)])
    await expect(Promise.resolve(effect)).rejects.toThrow("awaiting it runs nothing")
})
