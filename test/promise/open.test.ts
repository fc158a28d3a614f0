import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Closed, demoModel, open, tool } from "keelson/promise"
import { SessionNotFound } from "keelson/protocol"
import { expect, it, onTestFinished } from "vitest"
import { z } from "zod"

// The demo model calls `glob` when it is sent "tool".
const glob = (run) => tool({ name: "glob", description: "Lists.", input: z.object({ pattern: z.string() }), run })

const hangingTool = () => {
  const started = Promise.withResolvers()
  const tools = [glob((_, { signal }) => new Promise(() => started.resolve(signal)))]
  return { tools, signal: started.promise }
}

it("a prompt is answered, with the help of a tool", async () => {
  await using keelson = await open({ model: demoModel(), tools: [glob(({ pattern }) => `matched ${pattern}`)] })
  const { id } = await keelson.create()
  const answer = await keelson.prompt(id, "tool")
  expect(answer).toMatchObject({ outcome: { _tag: "Started" }, settlement: { _tag: "Answered" } })
  expect(answer.text).toContain("matched *")
  expect(await keelson.status(id)).toEqual({ type: "idle" })
})

it("a refusal rejects with its tagged error, and a failed run settles", async () => {
  await using keelson = await open({ model: demoModel() })
  await expect(keelson.prompt("ses_none", "hello")).rejects.toBeInstanceOf(SessionNotFound)
  const { settlement } = await keelson.prompt((await keelson.create()).id, "quota")
  expect(settlement).toMatchObject({ _tag: "Failed", failure: { _tag: "QuotaExhausted" } })
})

it("events are heard from the call on, and a request can be answered from the loop", async () => {
  const permission = [{ permission: "glob", pattern: "*", action: "ask" }]
  await using keelson = await open({ model: demoModel(), tools: [glob(() => "allowed")], permission })
  const events = keelson.events()
  const { id } = await keelson.create()
  const answer = keelson.prompt(id, "tool")
  const heard = []
  for await (const event of events) {
    heard.push(event.type)
    if (event.type === "permission.asked") await keelson.replyPermission(event.properties.id, "once")
    if (event.type === "session.idle") break
  }
  expect(heard.slice(0, 2)).toEqual(["server.connected", "session.created"])
  expect((await answer).text).toContain("allowed")
})

it("an abort fires the tool's signal", async () => {
  const { tools, signal } = hangingTool()
  await using keelson = await open({ model: demoModel(), tools })
  const { id } = await keelson.create()
  const { messageID } = await keelson.promptAsync(id, "tool")
  const running = await signal
  const fired = new Promise((resolve) => running.addEventListener("abort", resolve))
  expect(await keelson.abort(id)).toBe(true)
  await fired
  expect(await keelson.settled(id, messageID)).toMatchObject({ _tag: "Aborted" })
})

it("closing ends event loops, and rejects waiting and later calls", async () => {
  const { tools, signal } = hangingTool()
  const keelson = await open({ model: demoModel(), tools })
  const loop = Array.fromAsync(keelson.events())
  const waiting = keelson.prompt((await keelson.create()).id, "tool").catch((error) => error)
  await signal
  await keelson.close()
  expect((await loop)[0].type).toBe("server.connected")
  expect(await waiting).toBeInstanceOf(Closed)
  await expect(keelson.create()).rejects.toBeInstanceOf(Closed)
})

it("sessions in a database outlive the engine", async () => {
  const folder = await mkdtemp(join(tmpdir(), "keelson-"))
  onTestFinished(() => rm(folder, { recursive: true }))
  const options = { model: demoModel(), database: join(folder, "sessions.db") }
  const first = await open(options)
  const { id } = await first.create()
  await first.prompt(id, "hello")
  await first.close()
  await using second = await open(options)
  expect((await second.messages(id)).messages.map(({ info }) => info.role)).toEqual(["user", "assistant"])
})

it("a missing model is named", async () => {
  await expect(open({ model: "gpt" })).rejects.toMatchObject({
    _tag: "InvalidInput",
    message: expect.stringContaining("model"),
  })
})

it("an async function judges a message that the rules are unsure of", async () => {
  const { tools, signal } = hangingTool()
  const asked = []
  const judge = async ({ message, request }) => (asked.push([request, message]), "redirect")
  await using keelson = await open({ model: demoModel(), tools, control: { judge } })
  const { id } = await keelson.create()
  const first = keelson.prompt(id, "tool")
  const running = await signal
  await keelson.prompt(id, "that is the customer's live database you are in")
  expect(asked).toEqual([["tool", "that is the customer's live database you are in"]])
  expect([(await first).settlement._tag, running.aborted]).toEqual(["Superseded", true])
})
