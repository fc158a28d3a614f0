import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Effect, Stream } from "effect"
import type { Model } from "keelson/engine"
import { failWith, recorded, say, ScriptedModel } from "keelson/testing"
import { expect, it, onTestFinished } from "vitest"

const ask = (model: Model, text: string) =>
  model
    .stream({ sessionID: text, system: "", tools: [], messages: [{ role: "user", content: [{ type: "text", text }] }] })
    .pipe(Stream.runCollect, Effect.catch(Effect.succeed), Effect.runPromise)

it("replays failures and this run's values, keeps no secret, and shows what differs", async () => {
  const directory = mkdtempSync(join(tmpdir(), "recording-"))
  onTestFinished(() => rmSync(directory, { recursive: true }))
  const file = join(directory, "model.json")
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
