import { call, gate, hang, say } from "keelson/testing"
import { expect, it } from "vitest"
import { openConsole } from "./console-world.js"

const button = (page, name: string) => page.getByRole("button", { name, exact: true }).first()

/** Every call that changes something, from now on. */
const changesBy = (page) => {
  const paths = []
  page.on("request", (request) => request.method() === "GET" || paths.push(new URL(request.url()).pathname))
  return paths
}

/** Presses each button of this name in the instant that it appears, as a finger already on its way would. */
const pressOnSight = (page, name: string) =>
  page.evaluate((wanted) => {
    const pressed = new WeakSet()
    new MutationObserver(() => {
      for (const each of document.querySelectorAll("button")) {
        if (each.textContent !== wanted || pressed.has(each)) continue
        pressed.add(each)
        each.click()
      }
    }).observe(document.body, { subtree: true, childList: true, characterData: true })
  }, name)

it("allows only the command that was read, and says where it runs and how far Always reaches", async () => {
  const { world, page, provider, send, press, sees } = await openConsole([
    call("bash", { command: "touch first" }),
    call("bash", { command: "rm precious" }),
    say("Leaving it."),
  ])
  world.write("precious", "gold")
  const changes = changesBy(page)
  const dialog = page.getByRole("dialog")
  await pressOnSight(page, "Allow once")
  await send("tidy")
  await sees("touch first", dialog)
  expect(await dialog.innerText()).toMatch(/Runs in\s+\/[^]*this session and its subagents, about touch/)
  await button(page, "Allow once").dblclick()
  await sees("rm precious", dialog)
  await button(page, "Allow once").click({ trial: true })
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
  await page.getByLabel("Say what to do instead").fill("keep that file")
  await press("Reject and send this")
  await sees("Leaving it.")
  expect(provider.requests[2].last).toContain("keep that file")
  expect(changes.filter((path) => path.includes("permission"))).toHaveLength(2)
})

it("withdraws one prompt, forks once and deletes nothing on a double click", async () => {
  const { page, send, press, sees } = await openConsole([[say("Busy"), hang()]])
  await send("work")
  await sees("Busy")
  for (const text of ["one", "two", "three"]) await send(text, "queue")
  expect(await page.getByLabel("Delivery").inputValue()).toBe("auto")
  await sees("Queued · 3", page)
  const changes = changesBy(page)
  await button(page, "Withdraw").dblclick({ delay: 100 })
  await sees("Queued · 2", page)
  await pressOnSight(page, "Delete for good")
  await press("Manage session")
  await button(page, "Delete…").dblclick()
  await press("Keep it")
  const original = page.url()
  await button(page, "Fork").dblclick()
  await page.waitForURL((url) => url.href !== original)
  expect(changes).toEqual([expect.stringContaining("msg_"), expect.stringContaining("fork")])
})

it("stops nothing on an Escape that was meant for a dialog, the drawer or a composition", async () => {
  const { page, prompt, send, press, sees } = await openConsole([[say("Busy"), hang()]], {
    viewport: { width: 600, height: 800 },
  })
  await page.clock.install()
  await send("work")
  await sees("Busy")
  const changes = changesBy(page)
  await press("Manage session")
  await page.keyboard.press("Escape")
  await page.keyboard.press("Escape")
  await page.clock.fastForward(2000)
  await prompt.dispatchEvent("keydown", { key: "Escape", isComposing: true })
  await page.clock.fastForward(2000)
  await press("Sessions")
  await page.keyboard.press("Escape")
  await page.keyboard.press("Escape")
  await page.reload()
  await page.getByRole("button", { name: "Stop" }).waitFor()
  expect(changes).toEqual([])
  await prompt.press("Escape")
  await sees("Stopped")
})

it("leaves the typing alone when a question comes, and sends only whole answers, as last chosen", async () => {
  const ask = (header: string, ...labels: Array<string>) => ({
    header,
    question: `${header}?`,
    options: labels.map((label) => ({ label, description: "" })),
  })
  const questions = [ask("Colour", "Red", "Blue"), ask("Size", "Big", "Small")]
  const { page, provider, prompt, send, press, sees } = await openConsole([
    [gate("ask"), call("question", { questions })],
    say("Thanks."),
  ])
  await send("paint")
  await prompt.pressSequentially("half a")
  await provider.open("ask")
  await sees("The agent has a question", page)
  await page.keyboard.type(" sentence")
  await page.reload()
  await page.getByRole("dialog").waitFor()
  await page.keyboard.type(", whole")
  expect(await prompt.inputValue()).toBe("half a sentence, whole")
  await page.getByRole("button", { name: "Review it" }).click()
  await button(page, "Answer").click({ trial: true })
  await page.getByLabel("Your own answer: Colour").fill("Mauve")
  await page.keyboard.press("Enter")
  await sees("still needs an answer", page)
  await page.getByRole("radio", { name: "Blue" }).check()
  await page.keyboard.press("Escape")
  await page.getByRole("button", { name: "Review it" }).click()
  await page.getByLabel("Your own answer: Size").fill("Vast")
  await press("Answer")
  await sees("Thanks.")
  expect(provider.requests[1].last).toMatch(/Blue[^]*Vast/)
  expect(provider.requests[1].last).not.toContain("Mauve")
})

it("keeps each edit of a queued prompt, even once the prompt is delivered", async () => {
  const { page, provider, prompt, send, press, sees } = await openConsole([
    [say("Busy"), gate("go")],
    say("First done."),
    say("Second done."),
  ])
  await send("work")
  await sees("Busy")
  for (const text of ["one", "two"]) await send(text, "queue")
  await sees("Queued · 2", page)
  const edit = page.getByRole("region", { name: "Queue" }).getByRole("button", { name: "Edit" })
  const editors = page.getByLabel("Queued prompt")
  await edit.first().click()
  await editors.fill("one, better")
  await edit.click()
  await editors.last().fill("two, better")
  await page.keyboard.press("Enter")
  await sees("two, better", page.getByRole("listitem"))
  await provider.open("go")
  await sees("Second done.")
  await press("Use as a new prompt")
  expect(await prompt.inputValue()).toBe("one, better")
  expect(provider.requests[2].last).toContain("two, better")
})
