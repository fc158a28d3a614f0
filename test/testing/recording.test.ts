import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createOpenAI } from "@ai-sdk/openai"
import { Effect, Stream } from "effect"
import type { Model } from "keelson/engine"
import { tool } from "keelson/promise"
import { testHost } from "keelson/promise/testing"
import { call, cut, delegate, failWith, recorded, say, ScriptedModel } from "keelson/testing"
import { expect, it, onTestFinished } from "vitest"
import { z } from "zod"

const scratchFile = () => {
  const directory = mkdtempSync(join(tmpdir(), "recording-"))
  onTestFinished(() => rmSync(directory, { recursive: true }))
  return join(directory, "model.json")
}

const ask = (model: Model, text: string) =>
  model
    .stream({ sessionID: text, system: "", tools: [], messages: [{ role: "user", content: [{ type: "text", text }] }] })
    .pipe(Stream.runCollect, Effect.catch(Effect.succeed), Effect.runPromise)

it("replays failures and this run's values, keeps no secret, and shows what differs", async () => {
  const file = scratchFile()
  const headers = { "retry-after": "2", "set-cookie": "a=hunter" }
  const real = ScriptedModel.makeUnsafe([
    failWith({ status: 429, headers, body: "hunter-two" }),
    say("On 2026-", "01-02"),
  ])
  expect(() => recorded(file, real, { record: false })).toThrow("KEELSON_RECORD=1")
  const first = recorded(file, real, { record: true, secrets: ["hunter-two"] })
  await ask(first, "hi")
  await ask(first, "It is 2026-01-02")
  first.close()
  expect(readFileSync(file, "utf8")).not.toContain("hunter")

  const again = recorded(file, real, { record: false })
  expect(await ask(again, "It is 2027-03-04")).toMatchObject([{ text: "On 2027-03-04" }, { type: "finish" }])
  expect(() => again.close()).toThrow("unused")
  expect(await ask(again, "hi")).toMatchObject({ status: 429, headers: { "retry-after": "2" } })
  again.close()

  const changed = recorded(file, real, { record: false })
  expect(await ask(changed, "bye")).toMatchObject({ _tag: "InvalidRequest" })
  expect(() => changed.close()).toThrow(/- +"text": "hi"\n\+ +"text": "bye"/)
})

const lookup = tool({ name: "lookup", description: "Finds an order.", input: z.object({}), run: () => "shipped" })

const converse = async (model, text) => {
  await using host = await testHost(model, { tools: [lookup] })
  const { id } = await host.keelson.create()
  const answer = await host.keelson.prompt(id, text).catch((error) => error)
  return { answer, timeline: JSON.stringify(await host.keelson.timeline(id)) }
}

it("an app's run with a cut stream, a tool and a subagent plays again without the model", async () => {
  const file = scratchFile()
  const steps = [[say("Let me"), cut()], call("lookup"), delegate("check it"), say("It ", "shipped.")]
  const script = { steps, subagents: { "check it": [say("checked")] } }
  for (const record of [true, false]) {
    using model = recorded(file, ScriptedModel.makeUnsafe(record ? script : []), { record })
    const { answer, timeline } = await converse(model, "Where is A1?")
    expect(answer.text).toBe("It shipped.")
    expect(timeline).toContain("AttemptFailed")
  }
  const changed = recorded(file, ScriptedModel.makeUnsafe([]), { record: false })
  await converse(changed, "Where is B2?")
  expect(() => changed.close()).toThrow(/- +"text": "Where is A1\?"\n\+ +"text": "Where is B2\?"/)
})

it("an AI SDK model is recorded without its key", async () => {
  const file = scratchFile()
  const apiKey = "sk-proj-0123456789abcdefghijklmnopqrstuv"
  let requests = 0
  const fetch = async () => {
    requests++
    return Response.json({ error: { message: `Incorrect API key provided: ${apiKey}` } }, { status: 401 })
  }
  const real = createOpenAI({ apiKey, baseURL: "http://127.0.0.1:1/v1", fetch }).chat("small")
  for (const record of [true, false]) {
    using model = recorded(file, real, { record })
    expect(await ask(model, "hi")).toMatchObject({ status: 401 })
  }
  expect(requests).toBe(1)
  expect(readFileSync(file, "utf8")).not.toContain(apiKey)
})
