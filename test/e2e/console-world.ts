/** The real server, a scripted provider and Chromium. Any script error or request to another host fails the test. */
import { FakeProvider } from "keelson/testing"
import { chromium } from "playwright-core"
import { afterAll, beforeAll, expect, onTestFinished } from "vitest"
import { makeWorld } from "../cli/world.js"

let browser
beforeAll(async () => {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"].map((name) => Bun.which(name)).find(Boolean)
  if (!executablePath) throw new Error("Chromium is not on the PATH. scripts/setup-e2e.sh installs it.")
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] })
})
afterAll(() => browser?.close())

/** For a test that brings its own server. */
export const newPage = async () => {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } })
  page.setDefaultTimeout(20_000)
  onTestFinished(() => page.close())
  return page
}

/** With no script, the server has only its demo model. */
export const openConsole = async (script?, { env = {}, files = {}, ...contextOptions } = {}) => {
  const world = makeWorld(env)
  for (const [name, text] of Object.entries<string>(files)) await Bun.write(`${world.project}/${name}`, text)
  const provider = script && (await FakeProvider.start(script))
  if (provider) {
    onTestFinished(() => provider.close())
    const fake = { options: { baseURL: provider.baseURL }, models: { one: {}, two: {} } }
    world.write("keelson.json", JSON.stringify({ model: "fake/one", provider: { fake } }))
  }
  const server = await world.serve()
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...contextOptions })
  context.setDefaultTimeout(20_000)
  const problems = []
  context.on("weberror", (error) => problems.push(error.error().stack))
  context.on("request", (request) => request.url().startsWith(`${server.url}/`) || problems.push(request.url()))
  context.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()))
  onTestFinished(async () => {
    await context.close()
    expect(problems).toEqual([])
  })
  const page = await context.newPage()
  await page.goto(server.url)
  const prompt = page.getByLabel("Prompt", { exact: true })
  const log = page.getByRole("log")
  const send = async (text: string, delivery?: string) => {
    if (delivery) await page.getByLabel("Delivery").selectOption(delivery)
    await prompt.fill(text)
    await page.getByRole("button", { name: "Send", exact: true }).click()
    await log.waitFor()
  }
  const press = (name: string) => page.getByRole("button", { name, exact: true }).first().click()
  const sees = (text: string | RegExp, within = log) => within.getByText(text).first().waitFor()
  return { world, provider, server, context, page, prompt, log, send, press, sees }
}

export const longSession = (length: number) => {
  const sessionID = "ses_long"
  const tokens = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } }
  const model = { providerID: "demo", modelID: "scripted" }
  const messages = Array.from({ length }, (_, n) => {
    const common = { id: `msg_${n}`, sessionID, agent: "build", time: { created: n, completed: n } }
    const step = { parentID: `msg_${n - 1}`, mode: "build", path: { cwd: "/", root: "/" }, cost: 0, tokens }
    const info =
      n % 2 ? { ...common, ...step, ...model, role: "assistant", finish: "stop" } : { ...common, role: "user", model }
    const text = `Message ${n}.${n % 2 ? "\n\n- **one** thing\n- and `another`\n\n```ts\nconst a = 1\n```" : ""}`
    return { info, parts: [{ id: `prt_${n}`, sessionID, messageID: info.id, type: "text", text }] }
  })
  return {
    info: { id: sessionID, title: "Long", cost: 0, tokens, time: { created: 0, updated: 0 }, seq: 0 },
    messages,
    todos: [],
  }
}
