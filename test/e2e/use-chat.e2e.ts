/** The support desk's server and its `useChat` page, in Chromium. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { call, cut, FakeProvider, gate, say } from "keelson/testing"
import { expect, it, onTestFinished } from "vitest"
import { newPage } from "./console-world.js"

const startDesk = async (baseURL) => {
  const cwd = mkdtempSync(join(tmpdir(), "keelson-desk-"))
  const env = { PORT: "0", OPENAI_API_KEY: "test-key-of-the-desk", OPENAI_BASE_URL: baseURL }
  const file = join(import.meta.dirname, "../../examples/support-desk/server.ts")
  const server = spawn(process.execPath, [file], { cwd, env, stdio: ["ignore", "pipe", "inherit"] })
  const exited = once(server, "exit")
  onTestFinished(async () => {
    server.kill()
    await exited
    rmSync(cwd, { recursive: true })
  })
  const [line] = await Promise.race([once(server.stdout, "data"), exited])
  return /http:\S+/.exec(String(line))[0]
}

it("a page survives a retry and a reload, regenerates, and answers a tool", async () => {
  const provider = await FakeProvider.start([
    [say("Half a sen"), gate("cut"), cut()],
    [say("Your parcel "), gate("reloaded"), say("is on its way.")],
    say("It left today."),
    call("timeZone"),
    ({ last }) => say(`At noon in ${last}.`),
  ])
  onTestFinished(() => provider.close())
  const page = await newPage()
  const problems = []
  page.on("pageerror", (error) => problems.push(error.stack))
  await page.goto(await startDesk(provider.baseURL))
  const send = async (text) => {
    await page.getByLabel("Message").fill(text)
    await page.getByRole("button", { name: "Send" }).click()
  }
  const shows = async (busy, ...texts) => {
    await page.locator(`[aria-busy=${busy}]`).getByText(texts.at(-1)).waitFor()
    expect((await page.locator("p").allTextContents()).map((text) => text.trim())).toEqual(texts)
  }

  await send("Where is it?")
  await shows(true, "Where is it?", "Half a sen")
  await provider.open("cut")
  await shows(true, "Where is it?", "Your parcel")

  await page.reload()
  await shows(true, "Where is it?", "Your parcel")
  await provider.open("reloaded")
  await shows(false, "Where is it?", "Your parcel is on its way.")

  await page.getByRole("button", { name: "Regenerate" }).click()
  await shows(false, "Where is it?", "It left today.")

  const zone = await page.evaluate(() => Intl.DateTimeFormat().resolvedOptions().timeZone)
  await send("When?")
  await shows(false, "Where is it?", "It left today.", "When?", `At noon in ${zone}.`)
  expect(await page.getByRole("article").count()).toBe(4)
  expect(problems).toEqual([])
})
