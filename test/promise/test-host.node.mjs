// Run by `node --test`, against the built package.
import assert from "node:assert/strict"
import { test } from "node:test"
import { fail, say, simulate, testHost } from "keelson/promise/testing"

await test("a host retries, crashes and keeps its schedule", async (t) => {
  const host = await testHost([fail("Overloaded"), say("All is well.")])
  t.after(host.close)
  const { id } = await host.keelson.create()
  await host.keelson.schedule(id, "Is all well?", { at: Date.now() + 86_400_000 })
  await host.crash()
  await host.restart()
  await host.advance("1 day")
  assert.equal(host.calls.length, 2)
})

await test("an awaited simulation runs", async () => assert.ok((await simulate()).commits > 0))
