import { call, gate, hang, say, usage } from "keelson/testing"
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

it("stops nothing on an Escape that was meant for a dialog, a list, the drawer or a composition", async () => {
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
  await prompt.fill("/he")
  await page.getByRole("listbox").waitFor()
  await page.keyboard.press("Escape")
  await page.getByRole("listbox").waitFor({ state: "detached" })
  await page.keyboard.press("Escape")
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

it("shows an edit's diff and the outside file that is read, and releases a held queue", async () => {
  const { world, page, send, press, sees } = await openConsole([
    call("read", { filePath: "../outside.txt" }),
    call("write", { filePath: "../note.txt", content: "ahoy\n" }),
    say("Next."),
  ])
  world.write("../outside.txt", "far away")
  const dialog = page.getByRole("dialog")
  await send("look around")
  await sees("read outside the project", dialog)
  await sees("/outside.txt", dialog)
  await page.keyboard.press("Escape")
  await send("afterwards", "queue")
  await page.getByRole("button", { name: "Review it" }).click()
  await press("Allow once")
  await sees("make changes outside the project", dialog)
  await sees("+ahoy", dialog)
  await press("Reject")
  await press("Release")
  await sees("Next.")
})

it("completes files and commands, runs a shell line, and undoes a prompt", async () => {
  const { page, provider, prompt, send, sees } = await openConsole(
    [[say("Read it."), usage({ input: 11_000, output: 1000 })], say("Reviewed.")],
    {
      files: {
        ".keelson/commands/review.md": "---\ndescription: Looks hard\n---\nReview $ARGUMENTS closely",
        "src/tide table.txt": "high water at noon",
      },
    },
  )
  await prompt.pressSequentially("explain @tid")
  await page.getByRole("option", { name: "tide table.txt" }).waitFor()
  await page.keyboard.press("Tab")
  expect(await prompt.inputValue()).toBe('explain @"src/tide table.txt" ')
  await page.keyboard.press("Enter")
  await sees("Read it.")
  expect(JSON.stringify(provider.requests[0])).toContain("high water at noon")
  await page.getByRole("img", { name: /Context and cost: 12k .*tokens/ }).waitFor()
  await send("!echo $((6 * 7))nd")
  await sees("Idle", page.locator(".bar"))
  await send("/reveiw")
  await sees("There is no command /reveiw", page)
  await prompt.fill("/rev")
  await page.getByRole("option", { name: "Looks hard" }).click()
  await page.keyboard.type("the hull\n")
  await sees("Reviewed.")
  expect(JSON.stringify(provider.requests[1])).toMatch(/42nd[^]*Review the hull closely/)
  await sees("Idle", page.locator(".bar"))
  await prompt.pressSequentially("/undo\n")
  await expect.poll(() => prompt.inputValue()).toBe("Review the hull closely")
  await send("/help")
  await sees("Looks hard", page.getByRole("dialog"))
})

it("attaches files that are chosen, pasted or dropped, and keeps them through a refusal", async () => {
  const { page, provider, prompt, send, press, sees } = await openConsole([[say("Busy"), gate("go")], say("Seen.")])
  await send("work")
  await sees("Busy")
  await page.locator("input[type=file]").setInputFiles([
    { name: "code.ts", mimeType: "video/mp2t", buffer: Buffer.from("\ufeffconst depth = 9", "utf16le") },
    { name: "huge.png", mimeType: "image/png", buffer: Buffer.alloc(5.5 * 2 ** 20) },
    { name: "app.exe", mimeType: "application/octet-stream", buffer: Buffer.from([77, 90, 0, 1]) },
  ])
  await sees(/huge.png was not attached: it is 5.5 MB.* 5 MB at most[^]*app.exe was not attached/, page)
  await prompt.evaluate(async (field) => {
    const holding = (file: File) => {
      const data = new DataTransfer()
      data.items.add(file)
      return data
    }
    const canvas = new OffscreenCanvas(8, 8)
    canvas.getContext("2d").fillRect(0, 0, 8, 8)
    const clipboardData = holding(new File([await canvas.convertToBlob()], "shot.png", { type: "image/png" }))
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData }))
    const dataTransfer = holding(new File(["by mistake"], "stray.txt"))
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }))
  })
  const attached = page.getByRole("list", { name: "Attachments" })
  await attached.locator("img").waitFor()
  await press("Remove stray.txt")
  await send("look", "if_idle")
  await page.getByRole("alert").getByRole("button", { name: "Edit" }).click()
  await sees("shot.png", attached)
  await send("look", "queue")
  await page.getByRole("region", { name: "Queue" }).getByRole("button", { name: "Edit" }).click()
  await page.getByLabel("Queued prompt").fill("look again")
  await press("Save")
  await sees("look again [code.ts] [shot.png]", page)
  await provider.open("go")
  await sees("Seen.")
  const sent = JSON.stringify(provider.requests[1])
  expect(sent).toMatch(/const depth = 9[^]*(image\/png|shot\.png)/)
  expect(sent).not.toContain("by mistake")
})

it("has controls that a finger can hit, and a panel that never covers Send", async () => {
  const { world, page, prompt, send, press, sees } = await openConsole([[say("Busy"), hang()]], {
    viewport: { width: 360, height: 700 },
    hasTouch: true,
    isMobile: true,
  })
  world.write("chart.txt", "")
  await send("work")
  await sees("Busy")
  await send("later", "queue")
  await sees("Queued · 1", page)
  await prompt.fill("see @cha")
  await page.getByRole("option", { name: "chart.txt" }).tap()
  expect(await prompt.inputValue()).toBe("see @chart.txt ")
  const unfit = await page.locator(":is(.bar, .dock) :is(button, select)").evaluateAll((controls) =>
    controls
      .filter((control) => {
        const { width, height, right } = control.getBoundingClientRect()
        return width < 44 || height < 44 || right > 360
      })
      .map((control) => control.outerHTML),
  )
  expect(unfit).toEqual([])
  await press("Todos, changes and timeline")
  for (const width of [360, 800, 1100]) {
    await page.setViewportSize({ width, height: 700 })
    await button(page, "Send").click({ trial: true })
  }
})
