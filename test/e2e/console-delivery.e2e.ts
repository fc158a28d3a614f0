import { call, delegate, gate, hang, say } from "keelson/testing"
import { expect, it } from "vitest"
import { openConsole } from "./console-world.js"

/** Stops the server, and gives the function that starts it again at the same address. */
const stopServer = async ({ world, server }) => {
  server.child.kill("SIGTERM")
  await server.done
  return (env = {}) => world.start(["serve", "--port", new URL(server.url).port], { env }).shows("stdout", /listening/)
}

const type = async (page, text: string) => {
  const prompt = page.getByLabel("Prompt", { exact: true })
  await prompt.fill(text)
  await prompt.press("Enter")
  await expect.poll(() => prompt.inputValue()).toBe("")
}

const post = async ({ url }, path: string, body = {}) =>
  (await fetch(url + path, { method: "POST", body: JSON.stringify(body) })).json().catch(() => undefined)

const unsent = (page) => page.getByRole("region", { name: "Not sent" })

/** Keeps the outbox from storing anything, as a busy disk does, and gives the function that ends that. */
const holdStorage = async (page) => {
  await page.evaluate(async () => {
    const [{ name }] = await indexedDB.databases()
    const opening = indexedDB.open(name)
    await new Promise((resolve) => (opening.onsuccess = resolve))
    const [table] = opening.result.objectStoreNames
    const store = opening.result.transaction(table, "readwrite").objectStore(table)
    const keepBusy = () => globalThis.released || (store.count().onsuccess = keepBusy)
    keepBusy()
  })
  return () => page.evaluate(() => (globalThis.released = true))
}

it("delivers what was sent to a stopped server, once and in order, after its tab has closed", async () => {
  const opened = await openConsole()
  const { context, server, page, send, sees } = opened
  await send("hello")
  await sees("Started")
  const address = page.url()
  const restart = await stopServer(opened)
  for (const text of ["FIRST make a backup", "SECOND drop the table"]) await type(page, text)
  await sees("Not sent · 2", unsent(page))
  await page.getByRole("link", { name: "New session" }).click()
  await sees("What shall we work on?", page)
  const release = await holdStorage(page)
  await type(page, "THIRD in a new session")
  await sees("THIRD", unsent(page))
  // Closing it from here skips the browser's question, so it waits for the page's word that the prompt is stored.
  await sees("keep this window open", unsent(page))
  await release()
  await sees("will go in order", unsent(page))
  await page.close()

  await restart()
  const posts = []
  context.on("request", (request) => request.method() === "POST" && posts.push(request.postDataJSON().text ?? "create"))
  const tabs = [await context.newPage(), await context.newPage()]
  await Promise.all(tabs.map((tab) => tab.goto(address)))
  for (const tab of tabs) await sees(/Started|Steered/, tab.locator("article.prompt", { hasText: "SECOND" }))
  await sees("THIRD", tabs[0].getByRole("navigation"))
  expect(posts.filter((text) => /FIRST|SECOND/.test(text))).toEqual(["FIRST make a backup", "SECOND drop the table"])
  expect(posts).toHaveLength(4)
  expect(await (await fetch(`${server.url}/session`)).json()).toHaveLength(2)
})

it("holds what follows a refusal across a reload, and an edit keeps its place", async () => {
  const { page, provider, log, send, press, sees } = await openConsole([
    [say("Busy"), gate("go")],
    say("Saved."),
    say("Dropped."),
  ])
  await send("work")
  await sees("Busy")
  await send("make a bakcup", "if_idle")
  await sees("Refused", page.getByRole("alert"))
  await send("drop the table", "queue")
  await sees("held until", unsent(page))
  await page.reload()
  await sees("drop the table", unsent(page))
  await sees("Started")
  await provider.open("go")
  await sees("Idle", page.locator(".bar"))
  await page.getByRole("alert").getByRole("button", { name: "Edit" }).click()
  await page.getByLabel("Refused prompt").fill("make a backup")
  await press("Send again")
  await sees("Dropped.")
  expect(await log.locator(".bubble").allInnerTexts()).toEqual(["work", "make a backup", "drop the table"])
})

it("says when the browser's storage is full, and still delivers", async () => {
  const opened = await openConsole()
  const { context, page, server, sees } = opened
  const devtools = await context.newCDPSession(page)
  await devtools.send("Storage.overrideQuotaForOrigin", { origin: server.url, quotaSize: 1 })
  await sees("Live", page)
  const restart = await stopServer(opened)
  await type(page, "precious words")
  await sees("storage is full", page.getByRole("alert"))
  await restart()
  await sees("precious words")
})

it("serves eight tabs with one connection, which passes on from one that closes or hangs", async () => {
  const { context, page, provider, send, sees } = await openConsole([[say("Busy"), hang()]])
  await send("work")
  await sees("Busy")
  const listeners = []
  context.on(
    "request",
    (request) => new URL(request.url()).pathname === "/event" && listeners.push(request.frame().page()),
  )
  const tabs = []
  for (let count = 0; count < 8; count++) {
    tabs.push(await context.newPage())
    await tabs[count].goto(page.url())
    await sees("Busy", tabs[count].getByRole("log"))
  }
  expect(listeners).toHaveLength(0)
  await page.close()
  await expect.poll(() => listeners.length, { timeout: 20_000 }).toBe(1)
  const [leader] = listeners
  const devtools = await context.newCDPSession(leader)
  await devtools.send("Debugger.enable")
  await devtools.send("Debugger.pause")
  const others = tabs.filter((tab) => tab !== leader)
  await others[6].getByRole("button", { name: "Stop" }).click()
  await provider.cancelled(1)
  for (const tab of others) await sees("Stopped", tab.getByRole("log"))
  await devtools.send("Debugger.resume")
  await sees("Stopped", leader.getByRole("log"))
})

it("lists an old session that needs you, and finds another by keyboard, with its marks", async () => {
  const { server, page, prompt, sees } = await openConsole([say("Long ago."), call("bash", { command: "echo hi" })])
  const [ancient, asking] = [
    await post(server, "/session", { title: "Ancient" }),
    await post(server, "/session", { title: "Asking" }),
  ]
  await post(server, `/session/${ancient.id}/message`, { text: "from elsewhere" })
  await post(server, `/session/${asking.id}/prompt_async`, { text: "ask" })
  const list = page.getByRole("navigation")
  await list.getByTitle("Needs you").waitFor()
  for (let count = 0; count < 100; count++) await post(server, "/session", { title: `Newer ${count}` })
  await page.reload()
  await sees("Asking", list.getByRole("link").first())
  expect(await list.getByText("Ancient").count()).toBe(0)
  await page.keyboard.press("Control+k")
  await page.keyboard.type("ancien")
  await sees("Ancient", list)
  await page.keyboard.press("ArrowDown")
  await page.keyboard.press("Enter")
  await sees("Started")
  await page.keyboard.press("Control+k")
  await page.keyboard.press("Escape")
  expect(await prompt.evaluate((field) => field === document.activeElement)).toBe(true)
})

it("asks to sign in again when the password has changed", async () => {
  const httpCredentials = { username: "keelson", password: "old" }
  const opened = await openConsole(undefined, { env: { KEELSON_SERVER_PASSWORD: "old" }, httpCredentials })
  const { page, sees } = opened
  await sees("Live", page)
  await (
    await stopServer(opened)
  )({ KEELSON_SERVER_PASSWORD: "new" })
  await page.getByRole("button", { name: "Sign in again" }).waitFor()
  expect(await page.getByText("out of reach").count()).toBe(0)
})

it("toasts in the window in focus, and never says Finished while a subagent asks", async () => {
  const { context, page, provider, send, press, sees } = await openConsole({
    steps: [delegate("look", { background: true }), [gate("end"), say("Sent.")], say("All done.")],
    subagents: { look: [call("bash", { command: "echo hi" }), say("Seen.")] },
  })
  const other = await context.newPage()
  await other.goto(page.url())
  await sees("Live", other)
  await other.locator(".toasts").evaluate((toasts) => {
    const titles = (globalThis.titles = [])
    const note = () => titles.push(...Array.from(toasts.querySelectorAll("strong"), (title) => title.textContent))
    new MutationObserver(note).observe(toasts, { childList: true })
  })
  await page.evaluate(() => (document.hasFocus = () => false))
  await send("go")
  await sees("Needs you", other.locator(".toasts"))
  await provider.open("end")
  await sees("Sent.")
  await other.locator(".toast").waitFor({ state: "detached" })
  expect(await other.evaluate("titles")).toEqual(["Needs you"])
  await press("Allow once")
  await sees("Finished", other.locator(".toasts"))
  expect(await page.getByRole("log").innerText()).toContain("All done.")
  expect(await page.locator(".toast").count()).toBe(0)
})

it("on a phone, makes one session of a double click, and its toast covers nothing", async () => {
  const { server, page, sees } = await openConsole(undefined, { viewport: { width: 360, height: 700 }, hasTouch: true })
  await page.getByRole("button", { name: "A tool call" }).dblclick()
  await sees("Finished", page.locator(".toasts"))
  const [toast, bar] = [await page.locator(".toast").boundingBox(), await page.locator(".bar").boundingBox()]
  expect(toast.y + toast.height).toBeLessThanOrEqual(bar.y)
  expect(await (await fetch(`${server.url}/session`)).json()).toHaveLength(1)
})
