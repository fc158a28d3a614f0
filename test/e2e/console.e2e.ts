import { call, delegate, fail, failWith, gate, hang, say, think } from "keelson/testing"
import { expect, it } from "vitest"
import { longSession, openConsole } from "./console-world.js"

it("streams a reply, shows each prompt's outcome, and edits the queue", async () => {
  const { page, provider, log, send, press, sees } = await openConsole([
    [say("Starting **now**"), hang()],
    [think("Private musing"), say("On the login bug"), gate("go"), say(", and done.")],
    say("Noted."),
    say("Docs written."),
  ])
  await page.getByLabel("Model").selectOption("fake/two")
  await send("rewrite the parser")
  await sees("now", log.locator("strong"))
  await sees("Started")
  expect(provider.requests[0].model).toBe("two")
  await send("stop, fix the login bug instead")
  await sees("Redirected")
  await sees("On the login bug")
  expect(await log.getByText("Private musing").count()).toBe(0)
  await send("mind the tests", "steer")
  await sees("Steered")
  const queue = page.getByRole("region", { name: "Queue" })
  await send("write a poem", "queue")
  await sees("write a poem", queue)
  await send("write the dcos", "queue")
  await sees("Queued · 2", queue)
  await press("Withdraw")
  await sees("Queued · 1", queue)
  await press("Edit")
  await page.getByLabel("Queued prompt").fill("write the docs")
  await press("Save")
  await sees("write the docs", queue.getByRole("list"))
  await provider.open("go")
  await sees("Docs written.")
  expect(provider.requests[3].last).toContain("write the docs")
  expect(await log.getByText("rewrite the parser").count()).toBe(1)
})

it("keeps refused prompts and drafts, and stops on Escape", async () => {
  const { page, provider, prompt, send, press, sees } = await openConsole([[say("Busy"), hang()]])
  await send("work")
  await sees("Busy")
  await send("precious words", "if_idle")
  await sees("Refused", page.getByRole("alert"))
  await press("Edit")
  await page.reload()
  expect(await prompt.inputValue()).toBe("precious words")
  await page.getByRole("button", { name: "Stop" }).waitFor()
  await page.keyboard.press("Escape")
  await sees("Stopped")
  await provider.cancelled(1)
  await page.getByRole("link", { name: "New session" }).click()
  await expect.poll(() => prompt.inputValue()).toBe("")
})

it("asks for a subagent's permission and for answers, and shows todos and changes", async () => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }))
  const { page, provider, send, press, sees } = await openConsole({
    steps: [
      delegate("check the shell"),
      call("question", { questions: [{ question: "Which colour?", header: "Colour", options }] }),
      call("write", { filePath: "colour.txt", content: "blue\n" }),
      call("todowrite", { todos: [{ content: "Paint it", status: "completed", priority: "high" }] }),
      say("Painted."),
    ],
    subagents: { "check the shell": [call("bash", { command: "echo shipshape" }), say("It works.")] },
  })
  await send("paint")
  await sees("echo shipshape", page.getByRole("dialog"))
  await page.keyboard.press("Escape")
  await page.getByRole("button", { name: "Review it" }).click()
  await press("Allow once")
  await page.getByRole("radio", { name: "Blue" }).check()
  await press("Answer")
  await sees("Painted.")
  await sees("+blue")
  expect(provider.requests.map(({ last }) => last).join()).toMatch(/shipshape[^]*answered: Blue/)
  await sees("colour.txt", page.getByRole("complementary"))
  await sees("Paint it", page.getByRole("complementary"))
  await page.locator("nav ul ul a").click()
  await sees("It works.")
})

it("shows reports and compactions as such, and renames, forks and deletes", async () => {
  const { page, provider, log, send, press, sees } = await openConsole({
    steps: [delegate("sound the depth", { background: true }), say("Sent."), say("Deep enough.")],
    // The request for a summary quotes the subagent's prompt, so it takes its step from here.
    subagents: { "sound the depth": [[gate("report"), say("Nine fathoms")], say("In short: deep.")] },
  })
  await send("survey")
  await sees("Run finished", page)
  await provider.open("report")
  await log.getByText("Subagent report").click()
  await sees("Nine fathoms")
  await sees("Deep enough.")
  expect(await log.innerText()).not.toContain("<task")
  await sees("Idle", page.locator(".bar"))
  await press("Manage session")
  await press("Compact")
  await sees("Context compacted")
  await log.getByText("Summary of the earlier conversation").click()
  await sees("In short: deep.")
  await press("Manage session")
  await page.getByLabel("Title").fill("Soundings")
  await press("Rename")
  await sees("Soundings", page.getByRole("navigation"))
  const original = page.url()
  await press("Manage session")
  await press("Fork")
  await page.waitForURL((url) => url.href !== original)
  await sees("Deep enough.")
  await page.goto(original)
  await page.getByRole("heading", { name: "Soundings", exact: true }).waitFor()
  await press("Manage session")
  await press("Delete…")
  await press("Delete for good")
  await sees("What shall we work on?", page)
  await page.goto(original)
  await sees("Session not found", page)
})

it("counts down to a retry, and explains a failure", async () => {
  const body = { error: { code: "insufficient_quota", message: "No credit is left" } }
  const { page, log, send, sees } = await openConsole([
    fail("RateLimited", { retryAfter: "3 seconds" }),
    failWith({ status: 429, headers: { "x-request-id": "req_42" }, body }),
  ])
  await send("go")
  await sees(/Retrying in [23]s/, page)
  await sees("Retrying in 1s", page)
  await log.getByText("Details").click()
  await sees("req_42")
  expect(await log.innerText()).toMatch(/QuotaExhausted[^]*response[^]*429[^]*insufficient_quota[^]*RateLimited/)
  await sees("Attempt failed", page.getByRole("list", { name: "Timeline" }))
})

it("shows markup from users, models and tools as text", async () => {
  const markup = '<img src="/picture" onerror="document.title=1"><script>document.title=1</script>'
  const links = "[run](javascript:document.title=1) ![picture](/picture) [mail](mailto:a@example.com) a &amp; b"
  const { world, page, log, send, sees } = await openConsole([
    call("read", { filePath: "page.html" }),
    say(`${markup}\n\nInline <b>bold</b> ${links}`),
  ])
  world.write("page.html", markup)
  await send(markup)
  await sees("a & b")
  await log.locator("summary").click()
  await sees(markup, log.locator("pre"))
  expect(await log.getByText(markup).count()).toBe(3)
  expect(await page.locator("main img, nav img, body script, main b").count()).toBe(0)
  expect(await log.locator("a").evaluateAll((all) => all.map((a) => a.href))).toEqual(["mailto:a@example.com"])
})

it("keeps two windows in step, and notifies in one", async () => {
  const { context, page, provider, send, sees } = await openConsole([
    [say("Half"), gate("go"), say(" and whole")],
    fail("AuthFailed"),
  ])
  await context.addInitScript(() => {
    document.hasFocus = () => false
    globalThis.told = []
    globalThis.Notification = class {
      static permission = "granted"
      constructor(title) {
        globalThis.told.push(title)
      }
    }
  })
  await page.reload()
  await send("go")
  await sees("Half")
  const other = await context.newPage()
  await other.goto(page.url())
  await sees("Half", other)
  await provider.open("go")
  await sees("Half and whole", other)
  const told = async () =>
    (await Promise.all([page, other].map((each) => each.evaluate("told")))).flat().sort((a, b) => a.localeCompare(b))
  await expect.poll(told, { timeout: 20_000 }).toContain("Finished")
  await send("again")
  await expect.poll(told, { timeout: 20_000 }).toEqual(["Failed", "Finished"])
})

it("carries on after the server restarts", async () => {
  const { world, server, page, log, send, sees } = await openConsole([[say("Before"), hang()], say("Afterwards")])
  await send("go on a voyage")
  await sees("Before")
  server.child.kill("SIGTERM")
  await server.done
  await sees("out of reach", page)
  world.start(["serve", "--port", new URL(server.url).port])
  await sees("Afterwards")
  await sees("Recovered after a shutdown", page)
  expect(await log.getByText("go on a voyage").count()).toBe(1)
})

it("works on a phone with a password, and leads back from dead ends", async () => {
  const { server, page, sees } = await openConsole(undefined, {
    env: { KEELSON_SERVER_PASSWORD: "sesame" },
    httpCredentials: { username: "keelson", password: "sesame" },
    viewport: { width: 360, height: 700 },
    hasTouch: true,
  })
  for (const [hash, title] of [
    ["session/ses_none", "Session not found"],
    ["session/%", "Page not found"],
  ]) {
    await page.goto(`${server.url}/#/${hash}`)
    await sees(title, page)
    await page.getByRole("link", { name: "Back to sessions" }).tap()
  }
  await page.getByRole("button", { name: "A tool call" }).tap()
  await sees("The tool answered")
  const send = await page.getByRole("button", { name: "Send", exact: true }).boundingBox()
  expect(send.x + send.width).toBeLessThanOrEqual(360)
  await page.getByRole("button", { name: "Sessions" }).tap()
  await sees("tool", page.getByRole("navigation"))
})

it("opens 5,000 messages at their tail, pages back in place, and lets go of the tail", async () => {
  const { server, page, log, send, press, sees } = await openConsole()
  const imported = await fetch(`${server.url}/session/import`, {
    method: "POST",
    body: JSON.stringify(longSession(5000)),
  })
  await page.goto(`${server.url}/#/session/${(await imported.json()).info.id}`)
  await sees("Message 4999.")
  const gap = () => log.evaluate((element) => element.scrollHeight - element.scrollTop - element.clientHeight)
  await expect.poll(gap).toBeLessThan(2)
  const drawn = await log.locator("article").count()
  expect(drawn).toBeLessThanOrEqual(200)
  await log.evaluate((element) => element.scrollTo(0, 0))
  const first = log.getByText(`Message ${5000 - drawn}.`)
  const { y } = await first.boundingBox()
  await press("Show earlier messages")
  await sees(`Message ${4999 - drawn}.`)
  expect(Math.abs((await first.boundingBox()).y - y)).toBeLessThan(2)
  await send("slow")
  await sees("step 1 of")
  await expect.poll(gap).toBeLessThan(2)
  await log.evaluate((element) => element.scrollBy(0, -500))
  await sees("step 3 of")
  expect(await gap()).toBeGreaterThan(400)
  await press("Latest")
  await expect.poll(gap).toBeLessThan(2)
})
